"""The size of a collection of written texts."""

from collections.abc import Iterator
from dataclasses import astuple
from statistics import fmean

from analysis.words import count_words
from reports.document import Block, Column, Table
from reports.schema import Report, WritingSummary
from reports.sections.base import Section
from reports.snapshot import Snapshot


class WritingSection(Section):
    applies_to_groups = False

    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        if (texts := snapshot.judgements.written_texts) is None:
            return
        report.writing = WritingSummary(
            texts=len(texts),
            items=len(snapshot.judgements.item.names),
            writers=len(snapshot.judgements.annotator.names),
            mean_words=fmean(count_words(text) for text, _ in texts) if texts else None,
            mean_topics=fmean(len(topics) for _, topics in texts) if texts else None,
        )
        finding = f"Texts written: {len(texts):,}. They are the system {report.title!r}."
        report.findings.append(finding)

    def build_overview_blocks(self, report: Report) -> Iterator[Block]:
        if report.writing:
            columns = [Column("Texts"), Column("Items"), Column("Writers")]
            columns += [Column("Mean words", digits=1), Column("Mean topics", digits=1)]
            yield Table("Written texts", columns, [astuple(report.writing)])
