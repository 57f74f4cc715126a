"""Ranking studies with simulated annotators, through Segue's planning and analysis.

python -m benchmarks.ranking errors|position|time|selection [--runs N]
"""

import argparse
import random
from functools import cache
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from analysis.arrays import EncodedColumn, FloatArray, IntArray
from analysis.means import SIGNIFICANCE_LEVEL, apply_holm_correction
from benchmarks.common import set_up_django
from benchmarks.simulation import Team, assign_raters
lazy from annotation.config import QuestionConfig
lazy from annotation.kinds import get_kind
lazy from annotation.kinds.base import Candidate
lazy from annotation.models import Study
lazy from annotation.permutations import get_permutation, get_slot_permutation_index
lazy from annotation.questions import get_question_type
lazy from annotation.questions.base import Subject
lazy from reports.answers import Criterion
lazy from reports.judgements import Judgements
lazy from reports.schema import QuestionReport
lazy from reports.sections.position import add_position_effect, is_significant
lazy from reports.snapshot import Snapshot
lazy from reports.sources.parts import Parts, QuestionSpec, build_column

MAX_ANSWERS_PER_TASK, ITEM_COUNT, PLAN_COUNT = 3, 100, 10
SECONDS_BY_SCREEN_SIZE = {2: 13, 4: 31, 5: 54}  # medians in the CoNLL-2014 human evaluation
MARGIN_PER_UNIT = 0.39  # the margin that a small difference in quality causes
STRONG_BIAS = 1.5  # the first position's advantage over the last, in units of quality
TYPE_NAMES = ("ranking", "best_worst")


class Scenario(NamedTuple):
    qualities: tuple[float, ...]  # each system's mean
    team: Team
    type_name: str = "ranking"
    size: int = 5  # responses on a screen; 2 for a pairwise study
    item_count: int = ITEM_COUNT
    position_bias: float = 0
    noise_sd: float = 1  # of one person's impression of one response
    failure_rate: float = 0  # the share of items on which the first system is far the worst


@cache
def plan_screens(system_count: int, size: int, item_count: int, seed: int) -> tuple[IntArray, ...]:
    """Return each task's item, and its systems with shape (tasks, answer slots, positions)."""
    kind = get_kind("pairwise" if size == 2 else "ranking")
    study = Study(systems=list(map(str, range(system_count))), responses_per_task=size, seed=seed)
    candidates = {name: [Candidate(int(name), name)] for name in study.systems}
    items = kind.plan_items(study, ((item, candidates) for item in range(item_count)))
    specs = [spec for _, item_specs in items for spec in item_specs]
    indexes = kind.assign_permutations(specs, random.Random(seed))
    orders = [
        [
            get_permutation(size, get_slot_permutation_index(size, index, number))
            for number in range(MAX_ANSWERS_PER_TASK)
        ]
        for index in indexes
    ]
    systems = np.array([spec.response_ids for spec in specs])[:, None]
    return np.array([spec.item_id for spec in specs]), np.take_along_axis(
        systems, np.array(orders), 2
    )


@cache
def clean_answer(type_name: str, ranks: tuple[int, ...]) -> list[str]:
    """Return the stored labels, in display order, of an annotator who perceives `ranks`."""
    value: Any = list(ranks)
    if type_name == "best_worst":
        value = {"best": ranks.index(min(ranks)), "worst": ranks.index(max(ranks))}
    config = next(iter(get_kind("ranking").presets.values())).config
    question = get_question_type(type_name)(QuestionConfig(key="key", prompt="?"), config)
    return list(map(str, question.clean_value(value, Subject(range(len(ranks))))))


def encode_labels(type_name: str, impressions: FloatArray) -> EncodedColumn:
    """`impressions` has a row for each screen."""
    ranks = 1 + (impressions[:, None, :] > impressions[:, :, None]).sum(axis=2)
    keys = ranks @ 10 ** np.arange(ranks.shape[1])
    _, first_rows, patterns = np.unique(keys, return_index=True, return_inverse=True)
    labels = [clean_answer(type_name, tuple(row)) for row in ranks[first_rows].tolist()]
    names, codes = np.unique(labels, return_inverse=True)
    return EncodedColumn(codes[patterns].ravel(), names.tolist())


def name_codes(codes: IntArray) -> EncodedColumn:
    return EncodedColumn(codes, list(map(str, range(codes.max() + 1))))


def simulate_study(
    rng: Generator, scenario: Scenario, analysed_count: int | None = None
) -> Criterion:
    """An impression is the sum of a system's quality, its effect on the item, the annotator's taste
    for it, the position's effect and noise. A ranking ties those in one bin of width 1.

    With `analysed_count`, only that many systems are compared.
    """
    system_count, size = len(scenario.qualities), scenario.size
    seed = int(rng.integers(PLAN_COUNT))
    items, systems = plan_screens(system_count, size, scenario.item_count, seed)
    answer_count = scenario.team.raters_per_item
    tasks = np.arange(len(items)).repeat(answer_count)
    items, systems = items[tasks], systems[:, :answer_count].reshape(-1, size)
    raters = assign_raters(rng, scenario.team, tasks.max() + 1).ravel()
    taste_sd = scenario.team.taste_sd / MARGIN_PER_UNIT / np.sqrt(2)
    qualities = rng.normal(scenario.qualities, 1, (items.max() + 1, system_count))
    qualities[rng.random(len(qualities)) < scenario.failure_rate, 0] -= 100
    impressions = (
        qualities[items[:, None], systems]
        + rng.normal(0, taste_sd, (raters.max() + 1, system_count))[raters[:, None], systems]
        + np.linspace(scenario.position_bias, 0, size)
        + rng.normal(0, scenario.noise_sd, systems.shape)
    )
    if scenario.type_name == "ranking":
        impressions = np.floor(impressions + rng.random((len(tasks), 1)))
    is_automatic = np.zeros(len(tasks), bool)
    judgements = Judgements(
        "", tasks, name_codes(items), items, name_codes(raters), is_automatic, [], lambda _: {}
    )
    rows, positions = np.indices(systems.shape).reshape(2, -1)
    labels = encode_labels(scenario.type_name, impressions)
    parts = Parts(rows, labels, None, name_codes(systems.ravel()), positions)
    parts = parts.select_rows(np.flatnonzero(systems.ravel() < (analysed_count or system_count)))
    spec = QuestionSpec("quality", get_question_type(scenario.type_name), "nominal", [])
    judgements.questions.append(build_column(judgements, spec, parts))
    return Snapshot(judgements).criteria["quality"]


def compute_p_values(criterion: Criterion) -> FloatArray:
    return criterion.votes.margins.compute_p_values("population")


def find_verdicts(criterion: Criterion) -> IntArray:
    """Return 1 or -1 for each pair with a verdict, by whether its first system wins, or else 0."""
    is_decided = apply_holm_correction(compute_p_values(criterion)) < SIGNIFICANCE_LEVEL
    return np.where(is_decided, np.where(criterion.votes.margins.sums.total > 0, 1, -1), 0)


def measure_errors(scenario: Scenario, run_count: int) -> FloatArray:
    """Return the percentages of studies with a verdict, of pairs with an uncorrected p below the
    level, and of studies that report a position effect."""
    rng, results = np.random.default_rng(1), []
    for _ in range(run_count):
        criterion, question = simulate_study(rng, scenario), QuestionReport("nominal")
        add_position_effect(question, criterion)
        has_effect = bool(question.position and is_significant(question.position))
        rejected_share = np.mean(compute_p_values(criterion) < SIGNIFICANCE_LEVEL)
        results.append([find_verdicts(criterion).any(), rejected_share, has_effect])
    return 100 * np.mean(results, axis=0)


def report_errors(run_count: int) -> None:
    print("type, systems, team: % false verdicts, % of pairs, % position effects; then with bias")
    designs = [(5, Team(3, 0.2)), (5, Team(8, 0.2)), (5, Team(None, 0.2)), (9, Team(20, 0.2))]
    for type_name, (system_count, team) in product(TYPE_NAMES, designs):
        scenario = Scenario((0,) * system_count, team, type_name)
        cells = [
            measure_errors(scenario._replace(position_bias=bias), run_count).round(1)
            for bias in (0, STRONG_BIAS)
        ]
        print(type_name, system_count, team.size or "crowd", *cells, flush=True)


def report_position(run_count: int) -> None:
    print("type, responses: % false position effects with teams of 1, 2, 3 and 8")
    for type_name, size in product(TYPE_NAMES, (5, 8)):
        scenarios = [Scenario((0,) * size, Team(count), type_name, size) for count in (1, 2, 3, 8)]
        rates = [measure_errors(scenario, run_count)[2].round(1) for scenario in scenarios]
        print(type_name, size, *rates, flush=True)


def count_right_verdicts(scenario: Scenario, run_count: int) -> float:
    """The systems of `scenario` must be listed best first."""
    rng = np.random.default_rng(2)
    return float(
        np.mean(
            [(find_verdicts(simulate_study(rng, scenario)) > 0).sum() for _ in range(run_count)]
        )
    )


def report_time(run_count: int) -> None:
    """Compare with all pairs on `ITEM_COUNT` items, interpolating between item counts."""
    item_counts, team = [60, 100, 170, 300], Team(20, 0.1)
    variants = [
        ("ranking", 1, 0),
        ("ranking", 1.5, 0),
        ("ranking", 1, STRONG_BIAS),
        ("best_worst", 1, 0),
    ]
    for size in (4, 5):
        scenario = Scenario(tuple(-0.25 * np.arange(size)), team, size=size)
        target = count_right_verdicts(scenario._replace(size=2), run_count)
        pair_count = len(list(combinations(range(size), 2)))
        pairwise_seconds = ITEM_COUNT * pair_count * SECONDS_BY_SCREEN_SIZE[2]
        print(f"{size} systems: all pairs give {target:.2f} verdicts of {pair_count}")
        for type_name, noise_sd, bias in variants:
            variant = scenario._replace(type_name=type_name, noise_sd=noise_sd, position_bias=bias)
            counts = [
                count_right_verdicts(variant._replace(item_count=count), run_count)
                for count in item_counts
            ]
            item_count = np.exp(np.interp(target, counts, np.log(item_counts), np.nan, np.nan))
            share = item_count * SECONDS_BY_SCREEN_SIZE[size] / pairwise_seconds
            label = f"  {type_name}, noise {noise_sd}, bias {bias}"
            print(f"{label}: {item_count:.0f} items, {share:.0%} of the time", flush=True)


def report_selection(run_count: int) -> None:
    """Measure verdicts between two systems that each win half of their pairs, in a large study."""
    print("scenario, responses: % false verdicts from the margin alone, and from Segue's test")
    # The first system's lead makes up for its failures: it wins 50% against the second in all.
    designs = {"no failures": (0, 0, 0), "5% fail": (0.132, 0.05, 0), "20% fail": (0.637, 0.2, 0)}
    designs |= {"20% fail, weak rest": (0.637, 0.2, -1), "20% fail, strong rest": (0.637, 0.2, 1)}
    for (title, (lead, failure_rate, rest)), size in product(designs.items(), (4, 8)):
        qualities, team = (lead, 0, *[rest] * (size - 2)), Team(20)
        scenario = Scenario(qualities, team, "best_worst", size, 2_000, failure_rate=failure_rate)
        rng, p_values = np.random.default_rng(4), []
        for _ in range(run_count):
            margins = simulate_study(rng, scenario, analysed_count=2).votes.margins
            estimates = margins._replace(alternatives=()), margins
            p_values.append([row.compute_p_values("population")[0] for row in estimates])
        rates = 100 * np.mean(np.array(p_values) < SIGNIFICANCE_LEVEL, axis=0)
        print(f"{title}, {size}:", *rates.round(1), flush=True)


def main() -> None:
    experiments = {
        "errors": (report_errors, 250),
        "position": (report_position, 200),
        "time": (report_time, 50),
        "selection": (report_selection, 200),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("--runs", type=int, help="for each cell")
    options = parser.parse_args()
    set_up_django()
    report, default_run_count = experiments[options.experiment]
    report(options.runs or default_run_count)


if __name__ == "__main__":
    main()
