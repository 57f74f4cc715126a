"""A study's progress and stopping decisions according to its current answers."""

from dataclasses import replace
from typing import Any

from analysis.allocation import StoppingRule
from annotation import lifecycle
from annotation.models import Study
lazy from annotation.sequential import statuses


class StudyState:
    """Evaluates a sequential study's stopping rule without writing to the database."""

    def __init__(self, study: Study) -> None:
        self.study, self.progress = study, lifecycle.get_progress(study)
        self.rule: StoppingRule | None = None
        self.statuses: dict[Any, statuses.ComparisonStatus] = {}  # by comparison id
        if study.stopping_rule:
            self.rule = StoppingRule.model_validate(study.stopping_rule)
            rows = statuses.compute_statuses(study)
            self.statuses = {status.comparison.pk: status for status in rows}
            answer_count = statuses.compute_required_answer_count(rows)
            self.progress = replace(self.progress, required_answer_count=answer_count)

    def get_stopping_cells(
        self, comparison_id: int, sequence_index: int, slot_number: int | None
    ) -> tuple[int, bool, int]:
        """Return an answer's index in the looks or -1, whether it is capped, and the cap."""
        status = self.statuses[comparison_id]
        early_order = status.get_early_order(sequence_index, slot_number)
        return early_order, status.is_capped, status.comparison.planned_answer_count
