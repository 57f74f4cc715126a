"""What the kinds that compare several systems' responses share."""

import hashlib
import unicodedata

from annotation.kinds.base import Candidate, CandidatesBySystem, StudyKind
from annotation.models import Study, TaskResponse


def normalize_text(text: str) -> tuple[str, ...]:
    """Return a key that is equal for texts that tie without being compared."""
    return tuple(unicodedata.normalize("NFC", text).split())


def draw_candidate(
    study: Study, item_id: int, system: str, candidates: list[Candidate]
) -> Candidate:
    """Choose by the study's seed, so that a system shows the same response in every task."""
    if len(candidates) == 1:
        return candidates[0]
    digest = hashlib.blake2b(f"{study.seed}:{item_id}:{system}".encode(), digest_size=8).digest()
    return candidates[int.from_bytes(digest) % len(candidates)]


class ComparisonKind(StudyKind):
    def filter_candidates(self, study: Study, candidates: dict[int, CandidatesBySystem]) -> None:
        """A system is compared with a new one on the response that it already shows, or not."""
        used = TaskResponse.objects.filter(task__study=study, task__item__in=candidates)
        rows = used.values_list("task__item", "response__system__name", "response")
        for item_id, system, response_id in rows:
            responses = candidates[item_id].pop(system, [])
            if matches := [response for response in responses if response.id == response_id]:
                candidates[item_id][system] = matches

    def get_single_responses(self, study: Study) -> None:
        return None
