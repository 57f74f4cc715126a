"""The layout of the judges' section."""

from collections.abc import Iterator
from typing import Any

from analysis.phrases import format_count
from reports.document import Block, Column, DialogueCell, Paragraph, Table
from reports.schema import QuestionReport
from reports.schema.judges import JudgeReport, VerdictComparison
from reports.sections.base import COMPARISON_COLUMN, SYSTEM_COLUMN
from reports.sections.judges.conclusions import RULE, get_system_scores

# Each row's title and digits, the judge's field, and the field for people.
MEASURES = [
    ("Agreement, %", 1, "percent_agreement", "human_percent_agreement"),
    (
        "Without ties, %",
        1,
        "percent_agreement_without_ties",
        "human_percent_agreement_without_ties",
    ),
    ("Kappa", 2, "kappa", ""),
    ("Weighted kappa", 2, "weighted_kappa", ""),
    ("Kappa where two people answered", 2, "shared_kappa", "human_kappa"),
    ("Judge's kappa less people's", 2, "kappa_difference", ""),
    ("Same winner in both orders, %", 1, "position_consistency", ""),
    ("Prefers the longer, %", 1, "percent_longer", "human_percent_longer"),
    ("Rank correlation with length", 2, "length_correlation", "human_length_correlation"),
]
MEASURE_COLUMNS = [
    Column("Measure", "text"),
    *(
        Column(title, "cell", group=group)
        for group in ("Judge", "People")
        for title in ("Estimate", "95% CI")
    ),
]
NO_WINNER = "no verdict"


def format_estimate(value: float | None, interval: Any, digits: int) -> list[str]:
    return [
        Column("", digits=digits).format_value(value),
        Column("", "interval", digits).format_value(interval),
    ]


def build_summary_blocks(name: str, question: QuestionReport) -> Iterator[Block]:
    for index, judge in enumerate(question.judges):
        yield Paragraph(judge.conclusion, "finding")
        if rows := list(iterate_measure_rows(question, judge)):
            note = describe_sample(judge) + ("" if index else f" {RULE}")
            yield Table(f"Judge {judge.name}: {name}", MEASURE_COLUMNS, rows, note)
        if judge.items and (text := describe_results(judge)):
            yield Paragraph(text)
        yield from (Paragraph(f"{judge.name}: {note}", "note") for note in judge.notes)


def iterate_measure_rows(question: QuestionReport, judge: JudgeReport) -> Iterator[list[str]]:
    for title, digits, *names in MEASURES:
        # Continuous ratings are seldom equal.
        is_hidden = names[0] == "percent_agreement" and not question.labels
        if getattr(judge, names[0]) is not None and not is_hidden:
            estimates = [(getattr(judge, name, None), judge.ci.get(name)) for name in names]
            yield [title, *(cell for row in estimates for cell in format_estimate(*row, digits))]
    if judge.position:
        row = ["Prefers the first shown, %"]
        for effect in (judge.position, question.position):
            row += format_estimate(effect.percent_left if effect else None, effect and effect.ci, 1)
        yield row


def describe_sample(judge: JudgeReport) -> str:
    text = (
        f"It voted on {format_count(judge.items, 'task')}, and is compared with "
        f"{format_count(judge.compared_answers, 'answer')} to {judge.compared_items:,} of them."
    )
    if count := judge.shared_items:
        text += (
            f" People's agreement is with each other, on the {count:,} with two answers or more."
        )
    if judge.weighted_kappa is not None:
        text += " Where two people answered, kappa has quadratic weights."
    if judge.swapped_items:
        text += " Votes with different winners in the two orders count as a tie."
    return text


def describe_verdicts(name: str, verdicts: list[VerdictComparison]) -> str:
    """That neither has a verdict is no evidence for the judge, so it is not counted as a match."""
    comparisons = format_count(len(verdicts), "comparison")
    decided = [row for row in verdicts if row.human]
    extra_count = sum(bool(row.judge) for row in verdicts if not row.human)
    if not decided:
        return f"Of {comparisons}, people decide none, and {name} {extra_count or 'none'}."
    same_count = sum(row.human == row.judge for row in decided)
    opposite_count = sum(row.is_opposite for row in decided)
    return (
        f"People reach a verdict in {len(decided):,} of {comparisons}. {name} reaches "
        f"{same_count or 'none'} of those, reverses {opposite_count or 'none'}, and has "
        f"{extra_count or 'none'} that people do not."
    )


def describe_results(judge: JudgeReport) -> str:
    if judge.verdicts is None:
        has_systems = judge.pairs or judge.differences
        return "Its verdicts are compared with people's once the study ends." if has_systems else ""
    sentences = [describe_verdicts(judge.name, judge.verdicts)] if judge.verdicts else []
    if (correlation := judge.rank_correlation) is not None:
        relation = "matches" if round(correlation, 9) == 1 else "differs from"
        sentences.append(
            f"Its ranking of the systems {relation} theirs (Kendall's tau {correlation:z.2f})."
        )
    return " ".join(sentences)


def build_detail_tables(name: str, question: QuestionReport, judge: JudgeReport) -> Iterator[Table]:
    suffix = f"{judge.name}: {name}"
    if judge.pairs:
        columns = [COMPARISON_COLUMN, *map(Column, ("Win", "Tie", "Lose"))]
        columns += [Column("Margin", digits=1), Column("p", "p")]
        rows: list[Any] = [
            (pair.title, pair.win, pair.tie + pair.neither, pair.lose, pair.margin, pair.p)
            for pair in judge.pairs
        ]
        note = "Counts of tasks. p treats only the items as a sample, and is Holm-corrected."
        yield Table(f"Votes of {suffix}", columns, rows, note, is_detail=True)
    if scores := get_system_scores(judge):
        sources = {"Judge": scores}
        if judge.rank_correlation is not None:
            sources["People"] = get_system_scores(question)
        title = "Strength" if judge.ranking else "Mean"
        columns = [SYSTEM_COLUMN, *(Column(title, digits=2, group=group) for group in sources)]
        rows = [(system, *(row.get(system) for row in sources.values())) for system in scores]
        yield Table(f"Ranking by {suffix}", columns, rows, is_detail=True)
    if judge.verdicts:
        titles = ("Winner for people", "Winner for the judge")
        columns = [COMPARISON_COLUMN, *(Column(title, "text") for title in titles)]
        rows = [
            (
                row.title + (f", share of {row.label}" if row.label else ""),
                row.human or NO_WINNER,
                row.judge or NO_WINNER,
            )
            for row in sorted(judge.verdicts, key=lambda r: (not r.is_opposite, r.human == r.judge))
        ]
        yield Table(f"Verdicts of people and {suffix}", columns, rows, is_detail=True)
    if judge.disagreements:
        yield build_disagreement_table(suffix, judge)


def build_disagreement_table(suffix: str, judge: JudgeReport) -> Table:
    rows = [
        (
            f"{row.item} ({' vs. '.join(row.systems)})" if row.systems else row.item,
            f"People: {', '.join(f'{label} ×{count}' for label, count in row.labels.items())}. "
            f"Judge: {row.judge_label}.",
            DialogueCell.from_texts(row.rationales | row.texts),
        )
        for row in judge.disagreements
    ]
    titles = ("Item", "Labels", "Rationale and texts")[: 2 + any(row[2] for row in rows)]
    columns, cells = [Column(title, "text") for title in titles], [r[: len(titles)] for r in rows]
    return Table(f"Largest disagreements of {suffix}", columns, cells, is_detail=True)
