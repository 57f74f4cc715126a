"""The ranking of a chat study's bots, how their conversations ended, and their latency."""

from collections.abc import Iterator
from dataclasses import astuple

from core.names import format_names
from reports.document import Block, Column, Table
from reports.schema import QuestionReport, Report
from reports.schema.systems import SystemStrength
from reports.sections.base import CAPTION_SUFFIXES, SYSTEM_COLUMN, Section
from reports.snapshot import Snapshot

COUNT_TITLES = ["Started", "Finished", "Failed", "Capped", "Abandoned", "In progress"]


class BotSection(Section):
    applies_to_groups = False

    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        if snapshot.judgements.has_shared_texts:
            return
        report.bots = bots = snapshot.judgements.bots  # an export has none
        for question in report.questions.values():
            question.ranking = [
                SystemStrength(row.system, row.mean, row.ci)
                for row in question.systems
                if row.mean is not None
            ]
        if unfinished := [row for row in bots if row.failed or row.abandoned]:
            counts = "; ".join(
                f"{row.system}, {row.failed:,} failed and {row.abandoned:,} abandoned of "
                f"{row.conversations:,}"
                for row in unfinished
            )
            report.notes.append(
                f"Conversations that ended early: {counts}. Those without a rating are in no "
                "mean, which can flatter a bot that has many."
            )
        if any(question.shared_items for question in report.questions.values()):
            report.notes.append(
                "Each annotator rated their own conversation, so agreement compares different "
                "conversations with one bot on one item, and is lower than on a shared text."
            )

    def build_overview_blocks(self, report: Report) -> Iterator[Block]:
        for name, question in report.questions.items():
            if len(question.ranking) > 1 and question.has_means and report.stage != "running":
                yield build_ranking_table(report, name, question)
        if not report.bots:
            return
        columns = [
            SYSTEM_COLUMN,
            *map(Column, [*COUNT_TITLES, "Replies", "Errors"]),
            Column("Median s", digits=2),
            Column("p95 s", digits=2),
        ]
        note = (
            "Failed: the bot stopped replying. Capped: the study ran out of model calls. "
            "Abandoned: the annotator skipped or left. Errors include those that a retry made "
            "good. Latency runs from a message to its reply, without the minimum delay."
        )
        yield Table("Conversations and latency", columns, list(map(astuple, report.bots)), note)


def build_ranking_table(report: Report, name: str, question: QuestionReport) -> Table:
    beaten: dict[str, list[str]] = {row.system: [] for row in question.systems}
    for pair in question.differences:
        if pair.significant and pair.label is None:
            winner, loser = (pair.a, pair.b) if pair.difference > 0 else (pair.b, pair.a)
            beaten[winner].append(loser)
    means = [row.mean or 0 for row in question.systems]
    ranks = [1 + sum(other > mean for other in means) for mean in means]
    rows = [
        (rank, row.system, row.mean, row.z_mean, format_names(beaten[row.system]) or None)
        for rank, row in zip(ranks, question.systems, strict=True)
    ]
    columns = [Column("Rank"), SYSTEM_COLUMN, Column("Mean", digits=2), Column("Mean z", digits=3)]
    columns.append(Column("Significantly above", "text"))
    note = "By mean rating. The last column has the differences that pass Holm's correction."
    return Table(f"Ranking{CAPTION_SUFFIXES[report.stage]}: {name}", columns, rows, note)
