"""Reports on rankings: a study's, its export's, and published human rankings."""

import csv
import random
from collections import Counter

import numpy as np
import pytest

from analysis.arrays import encode_column
from annotation.questions import get_question_type
from annotation.studies.extension import ExtensionOptions, extend_study
from core.actors import SYSTEM
from reports.builder import build_report
from reports.judgements import Judgements
from reports.sources.parts import Parts, QuestionSpec, build_column
from tests.support.rankings import create_ranking_study, get_qualities, make_texts, rank_by_quality
from tests.support.raters import Rater, complete_study
from tests.support.reports import assert_export_repeats_report


@pytest.mark.django_db
def test_merged_texts_count_for_each_system():
    rows = [["0 a", "1 b", "0 a", "2 c"], ["1 a", "0 b", "2 c", "2 c"], ["0 all"] * 4]
    study = create_ranking_study(rows, per_item=2)
    complete_study(study, rank_by_quality)
    pairs = assert_export_repeats_report(study, ["csv"]).questions["quality"].pairs
    assert {(pair.a, pair.b): (pair.win, pair.tie, pair.lose) for pair in pairs} == {
        ("s0", "s1"): (2, 2, 2),
        ("s0", "s2"): (2, 4, 0),
        ("s0", "s3"): (4, 2, 0),
        ("s1", "s2"): (2, 2, 2),
        ("s1", "s3"): (4, 2, 0),
        ("s2", "s3"): (2, 4, 0),
    }


@pytest.mark.django_db
def test_export_of_extended_subsets_repeats_report():
    rows, rng = [*make_texts(5, 7), ["0 a", "0 a", "0 a", "0 a", "3 b"]], random.Random(1)
    systems = ["s0", "s1", "s2", "s3"]
    study = create_ranking_study(rows, systems=systems, responses_per_task=3, per_item=2)
    extend_study(study, ExtensionOptions(systems=["s4"]), SYSTEM)

    def choose_answer(task):
        return {"quality": [quality + rng.randint(1, 3) for quality in get_qualities(task)]}

    for _ in range(2):
        Rater(study.link).answer_tasks(choose_answer)
    question = assert_export_repeats_report(study).questions["quality"]
    assert len(question.pairs) == 10 and question.position
    assert (question.ranking[0].system, question.ranking[-1].system) == ("s0", "s4")


@pytest.mark.one_database
def test_published_rankings_of_grammar_corrections(reference_directory):
    with (reference_directory / "judgements/gec_rankings.csv").open(newline="") as file:
        outputs = list(csv.DictReader(file))
    screens, items, annotators, ranks = (
        encode_column([output[name] for output in outputs])
        for name in ("screen", "item", "annotator", "rank")
    )
    is_automatic = np.zeros(len(outputs), bool)
    judgements = Judgements(
        "GEC", screens.codes, items, items.codes, annotators, is_automatic, [], lambda _: {}
    )
    entries = [
        (row, name) for row, cells in enumerate(outputs) for name in cells["systems"].split()
    ]
    rows, systems = np.array([row for row, _ in entries]), [name for _, name in entries]
    # Systems with one output share a row of the file, and so a shown position.
    parts = Parts(rows, ranks.select_rows(rows), None, encode_column(systems), rows)
    spec = QuestionSpec("rank", get_question_type("ranking"), "nominal", [])
    judgements.questions.append(build_column(judgements, spec, parts))
    question = build_report(judgements).questions["rank"]
    assert sum(pair.win + pair.tie + pair.lose for pair in question.pairs) == 109_098
    assert (question.ranking[0].system, question.ranking[-1].system) == ("AMU", "IPN")
    # The published order is by expected wins: the mean share of wins, leaving out ties.
    expected_wins = Counter()
    for pair in question.pairs:
        share = pair.win / (pair.win + pair.lose)
        expected_wins.update({pair.a: share, pair.b: 1 - share})
    order = [system for system, _ in expected_wins.most_common()]
    assert (order[:2], order[-1]) == (["AMU", "RAC"], "IPN")

    first_rows = np.unique(rows, return_index=True)[1]
    assert len(build_column(judgements, spec, parts.select_rows(first_rows)).labels.codes) == 20_516


@pytest.mark.django_db
def test_position_interval_allows_for_pairs_of_one_screen():
    study = create_ranking_study(make_texts(5, 12), per_item=1)
    orders = iter([[1, 2, 3, 4, 5]] * 8 + [[5, 4, 3, 2, 1]] * 4)
    complete_study(study, lambda _: {"quality": next(orders)})
    effect = assert_export_repeats_report(study, ["csv"]).questions["quality"].position
    assert effect.ci[0] < 50 < effect.percent_left
