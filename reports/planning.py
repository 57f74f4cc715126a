"""Power analysis: the items, judgements and cost of a fixed and of a sequential comparison."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from analysis import power
from analysis.allocation import StoppingRule, compute_judgements_per_item
from analysis.phrases import format_count
from analysis.power import DEFAULT_TASTE_SD, MAX_ANNOTATOR_COUNT, MAX_ITEM_COUNT, MIN_ITEM_COUNT
from annotation.config import MAX_QUESTION_COUNT
from annotation.models import Study
from annotation.permissions import get_study_or_404
from core.actors import Actor
from core.exceptions import UserError
from core.validation import Line, StrictModel
from reports.document import Block, Column, Document, LineChart, Paragraph, Table
from reports.sources.study.report import build_study_report

DEFAULT_KAPPA = 0.32
CURVE_POINT_COUNT = 40
COLUMNS = [
    Column("Design", "text"),
    *map(Column, ["Items", "Judgements", "At most"]),
    Column("Cost", digits=2),
    Column("Power %", digits=1),
]
TEAM_COLUMNS = [
    Column("Annotators"),
    Column("Items needed"),
    Column("Power % with a crowd's item count", digits=1),
]
TEAM_SIZES = (3, 5, 8, 12, 20, 40, 80, 160)
TEAM_ITEM_FACTOR = 1.25  # the extra items that the recommended team may need
TEAM_NOTE = (
    "For a verdict about people in general, if annotators share the work evenly and their own "
    "margins have a standard deviation of {spread:g} points. Where no item count is given, none "
    "is enough for that team."
)
ASSUMPTIONS_NOTE = (
    "For {win:.3g}% wins and {lose:.3g}% losses, kappa {kappa:.2f}, and {price} a judgement. "
    "Raters an item: {raters}. Comparisons: {comparisons}. Criteria: {criteria}. "
    "Power is for one verdict at the 5% level, with the correction for the others."
)


class PlanOptions(StrictModel):
    """The fields are `segue plan`'s. Rates are percentages of judgements."""

    win: float | None = Field(default=None, ge=0, le=100)
    lose: float | None = Field(default=None, ge=0, le=100)
    pilot: Line = ""
    kappa: float | None = Field(default=None, ge=0, le=1)
    power: float = Field(default=80, ge=10, le=99.9)
    items: int | None = Field(default=None, ge=MIN_ITEM_COUNT, le=MAX_ITEM_COUNT)
    raters: int = Field(default=3, ge=1, le=1_000)
    comparisons: int = Field(default=1, ge=1, le=10_000)
    criteria: int = Field(default=1, ge=1, le=MAX_QUESTION_COUNT)
    annotators: int | None = Field(default=None, ge=2, le=MAX_ANNOTATOR_COUNT)
    spread: float = Field(default=100 * DEFAULT_TASTE_SD, ge=0, le=100)  # in points
    price: Decimal = Field(default=Decimal("0.10"), ge=0, le=1_000)  # of a judgement, with fees


def apply_pilot(options: PlanOptions, pilot: Study) -> tuple[PlanOptions, str]:
    """Fill unset `options` from the pair with the smallest margin, which needs the most items."""
    if pilot.is_simulated:
        raise UserError(f"The answers of {pilot.name!r} are simulated, so it cannot be a pilot.")
    questions = build_study_report(pilot).questions
    pairs = [(name, pair) for name, question in questions.items() for pair in question.pairs]
    if not pairs:
        raise UserError("A pilot must be a study with answers to a preference or a ranking.")
    name, pair = min(pairs, key=lambda entry: abs(entry[1].margin))
    estimates: dict[str, Any] = {
        "win": pair.get_percent(pair.win),
        "lose": pair.get_percent(pair.lose),
        "kappa": None if pair.alpha is None else max(0, pair.alpha),
        "comparisons": len(questions[name].pairs),
        "criteria": len({name for name, _ in pairs}),
    }
    note = (
        f"The rates are those of the pilot's closest race: {pair.title} on {name}, "
        f"over {format_count(pair.items, 'item')}. "
        "A small pilot can be far off, so also try a smaller difference."
    )
    return PlanOptions(**estimates | options.model_dump(exclude_unset=True)), note


def get_effect_size(options: PlanOptions) -> power.EffectSize:
    if options.win is None or options.lose is None:
        raise UserError("Give the win and lose rates, or a pilot study.")
    if options.win + options.lose > 100 + 1e-9:
        raise UserError("The win and lose rates add up to more than 100%.")
    if 0 < options.win + options.lose <= 1 and not options.pilot:
        raise UserError("Give the rates in percent, such as 24 and 18.")
    kappa = DEFAULT_KAPPA if options.kappa is None else options.kappa
    return power.EffectSize(options.win / 100, options.lose / 100, kappa)


def plan_study(options: PlanOptions, actor: Actor) -> Document:
    """`actor` must be a viewer of `options.pilot`, if it is set."""
    pilot_note = ""
    if options.pilot:
        options, pilot_note = apply_pilot(options, get_study_or_404(actor, options.pilot))
    effect, per_item = get_effect_size(options), compute_judgements_per_item(options.raters)
    hypothesis_count = options.comparisons * options.criteria
    rule = StoppingRule(cap=1, rater_count=options.raters, hypothesis_count=hypothesis_count)
    get_fixed_power = partial(power.compute_fixed_power, effect, rule=rule)
    get_sequential_power = partial(power.compute_sequential_power, effect, rule=rule)
    if fixed_count := options.items:  # the sequential design gets the same budget
        budget = fixed_count * options.raters
        sequential_count: int | None = min(MAX_ITEM_COUNT, int(budget / per_item))
    else:
        fixed_count = power.find_required_item_count(options.power / 100, get_fixed_power)
        sequential_count = power.find_required_item_count(options.power / 100, get_sequential_power)
    if options.annotators and options.annotators < options.raters:
        raise UserError(f"annotators ({options.annotators}) is below raters ({options.raters}).")
    if not (fixed_count and sequential_count):
        raise UserError(f"So small a difference needs more than {MAX_ITEM_COUNT:,} items.")

    cap = math.ceil(sequential_count * per_item)
    teams = plan_teams(options, effect, rule, fixed_count)
    expected_count = min(
        cap,
        power.estimate_judgement_count(
            effect,
            sequential_count,
            rule.model_copy(update={"cap": cap, "item_count": sequential_count}),
        ),
    )
    fixed = serialize_design(options, fixed_count, fixed_count * options.raters, get_fixed_power)
    sequential = serialize_design(options, sequential_count, expected_count, get_sequential_power)
    sequential |= {"cap": cap, "most_judgements": cap * options.comparisons}
    assumptions = options.model_dump(mode="json") | {"kappa": effect.kappa}

    max_budget = 1.6 * fixed_count * options.raters
    budgets = np.linspace(MIN_ITEM_COUNT * options.raters, max_budget, CURVE_POINT_COUNT)
    totals = (budgets * options.comparisons).tolist()
    powers = {
        "Fixed": [100 * get_fixed_power(int(budget / options.raters)) for budget in budgets],
        "Sequential, at its cap": [
            100 * get_sequential_power(int(budget / per_item)) for budget in budgets
        ],
    }
    curves = tuple(
        (name, tuple(zip(totals, values, strict=True))) for name, values in powers.items()
    )
    rows = [get_row("Fixed", fixed), get_row("Sequential", sequential)]
    blocks: list[Block] = [
        Paragraph(describe_designs(fixed, sequential), "finding"),
        Paragraph(describe_teams(teams), "finding"),
        *([Paragraph(pilot_note, "note")] if pilot_note else []),
        Table("Both designs", COLUMNS, rows, ASSUMPTIONS_NOTE.format(**assumptions)),
        Table(
            "Team size, in the fixed design",
            TEAM_COLUMNS,
            [[*team.values()] for team in teams["teams"]],
            TEAM_NOTE.format(**assumptions),
        ),
        LineChart("Power", "Judgements", "Power, in %", curves, options.power, "Wanted"),
    ]
    return Document(
        "Plan", fixed | teams | {"sequential": sequential, "assumed": assumptions}, blocks
    )


def plan_teams(
    options: PlanOptions, effect: power.EffectSize, rule: StoppingRule, item_count: int
) -> dict[str, Any]:
    """Return the team that matches a crowd's power on `item_count` items, and other team sizes."""
    taste_sd = options.spread / 100
    target = (
        power.compute_fixed_power(effect, item_count, rule)
        if options.items
        else options.power / 100
    )

    def serialize_team(size: int) -> dict[str, Any]:
        get_power = partial(
            power.compute_team_power, effect, annotator_count=size, taste_sd=taste_sd, rule=rule
        )
        return {
            "annotators": size,
            "items": power.find_required_item_count(target, get_power),
            "power": round(100 * get_power(item_count), 1),
        }

    max_item_count = math.ceil(TEAM_ITEM_FACTOR * item_count)
    team_size = options.annotators or power.find_required_annotator_count(
        effect, max_item_count, target, taste_sd, rule
    )
    sizes = {size for size in (*TEAM_SIZES, team_size or 0) if size >= max(2, options.raters)}
    return {
        "annotators": team_size,
        "team_items": serialize_team(team_size)["items"] if team_size else None,
        "teams": [*map(serialize_team, sorted(sizes))],
    }


def describe_teams(teams: dict[str, Any]) -> str:
    subject = "A verdict about people in general, with the same power,"
    if not teams["team_items"]:
        team_size = teams["annotators"] or MAX_ANNOTATOR_COUNT
        return f"{subject} needs more than {team_size:,} annotators."
    return f"{subject} takes {teams['annotators']:,} annotators and {teams['team_items']:,} items."


def serialize_design(
    options: PlanOptions, item_count: int, judgement_count: int, get_power: Callable[[int], float]
) -> dict[str, Any]:
    """`judgement_count` is for one comparison, and the result for all of them."""
    total = judgement_count * options.comparisons
    cost, percent = float(total * options.price), round(100 * get_power(item_count), 1)
    return {"items": item_count, "judgements": total, "cost": cost, "power": percent}


def get_row(name: str, design: dict[str, Any]) -> list[Any]:
    maximum = design.get("most_judgements", design["judgements"])
    return [name, design["items"], design["judgements"], maximum, design["cost"], design["power"]]


def describe_designs(fixed: dict[str, Any], sequential: dict[str, Any]) -> str:
    return (
        f"A fixed design takes {fixed['items']:,} items and {fixed['judgements']:,} judgements "
        f"for {fixed['power']:.0f}% power, with a large crowd or for a panel's own verdict. "
        f"A sequential one takes about {sequential['judgements']:,}, with "
        f"{sequential['items']:,} items to draw on and a cap of {sequential['cap']:,}."
    )
