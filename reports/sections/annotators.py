"""Each annotator's agreement with the others, and Cohen's kappa for pairs of annotators."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from analysis.agreement import compute_rater_agreement
from analysis.arrays import count_groups, finite_or_none
from analysis.cohen import compute_pairwise_kappas
from reports.answers import HumanAnswers
from reports.document import Block, Column, Table
from reports.schema import QuestionReport, Report
from reports.schema.agreement import AnnotatorAgreement, AnnotatorPair
from reports.sections.base import Section
from reports.snapshot import Snapshot

MAX_PAIR_COUNT = 200
MIN_SHARED_ITEM_COUNT = 2


class AnnotatorSection(Section):
    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        for name, answers in snapshot.answers.items():
            question = report.questions[name]
            if snapshot.judgements.has_named_annotators:
                add_raw_agreement(question, answers, snapshot.judgements.annotator.names)
                add_cohen_kappas(question, answers, snapshot.judgements.annotator.names)
            else:
                note = "The rows name no annotators, so nothing is reported for each of them."
                question.notes.append(note)
                question.annotators = None

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        annotator, agreement = Column("Annotator", "text"), Column("Agree %", digits=1)
        if rows := [astuple(row) for row in question.by_annotator]:
            caption = f"Agreement with the other annotators, lowest first: {name}"
            yield Table(caption, [annotator, Column("Answers"), agreement], rows, is_detail=True)
        columns = [annotator, Column("With", "text"), Column("Items"), agreement]
        kappa_titles = ["κ"] if question.level == "nominal" else ["κ", "Quadratic κ"]
        columns += [Column(title, digits=3) for title in kappa_titles]
        if rows := [astuple(pair)[: len(columns)] for pair in question.cohen]:
            yield Table(f"Cohen's kappa: {name}", columns, rows, is_detail=True)


def add_raw_agreement(question: QuestionReport, answers: HumanAnswers, names: list[str]) -> None:
    counts = np.bincount(answers.ratings.rater).tolist()
    shares = compute_rater_agreement(answers.pooled_ratings, count_groups(answers.ratings.rater))
    question.by_annotator = [
        AnnotatorAgreement(names[rater], counts[rater], finite_or_none(100 * shares[rater]))
        for rater in np.argsort(shares, kind="stable")
        if counts[rater]
    ]
    question.annotators = len(question.by_annotator)


def add_cohen_kappas(question: QuestionReport, answers: HumanAnswers, names: list[str]) -> None:
    min_unit_count = MIN_SHARED_ITEM_COUNT * answers.orientation_count
    pairs, total = compute_pairwise_kappas(answers.pooled_ratings, min_unit_count, MAX_PAIR_COUNT)
    question.cohen = [
        AnnotatorPair(
            a=names[pair.first_rater],
            b=names[pair.second_rater],
            items=pair.shared_unit_count // answers.orientation_count,
            percent_agreement=100 * pair.agreement,
            kappa=pair.kappa,
            weighted_kappa=None if question.level == "nominal" else pair.weighted_kappa,
        )
        for pair in pairs
    ]
    if total > len(pairs):
        question.notes.append(
            f"Cohen's kappa is given for the {len(pairs)} pairs of annotators, "
            f"of {total:,}, who share the most items."
        )
    if any(pair.kappa is None for pair in pairs):
        note = "Cohen's kappa is undefined for two people who only ever gave one label."
        question.notes.append(note)
