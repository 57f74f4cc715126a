"""Live agreement figures, and heuristic signals that an annotator's work needs review."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from django.db.models import Count, Q, QuerySet

from analysis import arrays
from annotation.kinds import get_kind, get_questions
from annotation.models import Answer, Lease, Study
from annotation.quality import agreement, chat_signals, signals
from annotation.quality.agreement import QuestionAgreement
from annotation.quality.columns import AnswerTable, PartColumn
from annotation.results import get_study_result
from core.background import NO_TIMEOUT, Result

MIN_ANSWER_SECONDS = 1.0
MIN_SHARE_OF_MEDIAN_TIME = 0.25


@dataclass
class AnnotatorQuality:
    answer_count: int = 0
    median_seconds: float | None = None
    percent_agreement: float | None = None
    check_count: int = 0
    failed_check_count: int = 0
    skipped_check_count: int = 0
    skip_count: int = 0  # of real tasks
    signals: list[str] = field(default_factory=list)

    @property
    def passed_check_count(self) -> int:
        return self.check_count - self.failed_check_count


@dataclass
class QualitySummary:
    agreement: list[QuestionAgreement]
    quality_by_annotator: dict[int, AnnotatorQuality]


def get_quality_result(study: Study, timeout_seconds: float) -> Result[QualitySummary] | None:
    compute, skip_count = partial(compute_summary, study), get_skipped_leases(study).count()
    return get_study_result(study, "quality", compute, timeout_seconds, skip_count)


def get_quality_summary(study: Study) -> QualitySummary:
    """Wait for a current summary. Programs decide on pay by it, and get no notice of its age."""
    result = get_quality_result(study, NO_TIMEOUT)
    return result.value if result and not result.is_outdated else compute_summary(study)


def compute_summary(study: Study) -> QualitySummary:
    return QualityAnalyzer(study).build_summary()


def get_skipped_leases(study: Study) -> QuerySet[Lease]:
    participants = study.participants.exclude_rehearsals()
    return Lease.objects.filter(participant__in=participants, state=Lease.State.SKIPPED)


class QualityAnalyzer:
    def __init__(self, study: Study) -> None:
        self.study, self.table = study, AnswerTable(study)
        self.qualities = [AnnotatorQuality() for _ in self.table.annotator_ids]  # by annotator code
        self.quality_by_annotator = dict(zip(self.table.annotator_ids, self.qualities, strict=True))

    def build_summary(self) -> QualitySummary:
        self.add_check_results()
        self.add_skip_counts()
        for annotator_id, text in chat_signals.find_skipped_conversations(self.study):
            quality = self.quality_by_annotator.setdefault(annotator_id, AnnotatorQuality())
            quality.signals.append(text)
        if not self.qualities:
            return QualitySummary([], self.quality_by_annotator)
        self.add_timing_signals()
        texts = list(map(get_kind(self.study.kind).get_written_text, self.table.values))
        self.add_signals(signals.find_near_duplicates(self.table, texts))
        label_columns = []
        for column in map(self.table.build_column, get_questions(self.study)):
            self.add_signals(signals.find_frequent_blanks(column))
            column = column.select_parts(~column.find_missing())
            if column.question.measurement == "text":
                self.add_signals(signals.find_repeated_texts(column))
            else:
                label_columns.append(column)
        self.add_label_signals([column for column in label_columns if column.labels])
        system_count = self.count_judged_systems()
        agreements = [
            agreement.compute_question_agreement(column, system_count) for column in label_columns
        ]
        return QualitySummary(agreements, self.quality_by_annotator)

    def add_signals(self, new_signals: Iterable[signals.Signal]) -> None:
        for annotator_code, text in new_signals:
            self.qualities[annotator_code].signals.append(text)

    def count_judged_systems(self) -> int:
        """Return the number of systems that have a counted answer, up to 3."""
        if len(self.study.systems) < 3:
            return len(self.study.systems)
        answers = self.study.answers.filter_counted()
        return len(answers.values_list("task__task_responses__response__system").distinct()[:3])

    def add_check_results(self) -> None:
        checks = self.study.answers.filter(status=Answer.Status.CHECK)
        counts = checks.values_list("participant__annotator").annotate(
            check_count=Count("pk"), failed_count=Count("pk", filter=Q(is_passed=False))
        )
        for annotator_id, check_count, failed_count in counts:
            quality = self.quality_by_annotator.setdefault(annotator_id, AnnotatorQuality())
            quality.check_count, quality.failed_check_count = check_count, failed_count
            if failed_count:
                quality.signals.append(f"Failed {failed_count} of {check_count} attention checks")

    def add_skip_counts(self) -> None:
        skipped = get_skipped_leases(self.study)
        counts = skipped.values_list("participant__annotator").annotate(Count("pk"), Count("task"))
        for annotator_id, lease_count, task_count in counts:
            quality = self.quality_by_annotator.setdefault(annotator_id, AnnotatorQuality())
            quality.skip_count, quality.skipped_check_count = task_count, lease_count - task_count
            if quality.skipped_check_count > quality.check_count:
                quality.signals.append(f"Skipped attention checks: {quality.skipped_check_count}")

    def add_timing_signals(self) -> None:
        seconds = self.table.duration_seconds
        limit = max(MIN_ANSWER_SECONDS, MIN_SHARE_OF_MEDIAN_TIME * float(np.median(seconds)))
        row_groups = arrays.split_rows_by_group(self.table.annotator_codes)
        for quality, rows in zip(self.qualities, row_groups, strict=True):
            quality.answer_count = len(rows)
            quality.median_seconds = float(np.median(seconds[rows]))
            if (fast_count := (seconds[rows] < limit).sum()) >= max(3, len(rows) / 4):
                quality.signals.append(
                    f"Very fast: {fast_count} of {len(rows)} answers in under {limit:.1f} s"
                )
            if pasted_count := self.table.is_pasted[rows].sum():
                quality.signals.append(f"Pasted text into {pasted_count} of {len(rows)} answers")

    def add_label_signals(self, columns: list[PartColumn]) -> None:
        self.add_signals(signals.find_habits(columns))
        self.add_signals(chat_signals.find_control_failures(self.study, columns))
        shares, signal_by_code = agreement.compare_annotators(columns)
        self.add_signals(signal_by_code.items())
        if shares is not None:
            for quality, share in zip(self.qualities, shares, strict=True):
                quality.percent_agreement = arrays.finite_or_none(100 * float(share))
