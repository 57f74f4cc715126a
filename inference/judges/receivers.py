"""Receivers that keep judges consistent with their studies and datasets."""

from itertools import batched
from typing import Any

from django.dispatch import receiver

from annotation.models import Study
from annotation.signals import deleting_study
from core.db.deletion import BATCH_SIZE
from core.models import Job
from dialogues.models import Response
from dialogues.signals import correction_applied
from inference.judges.models import JudgeVote
lazy from dialogues.corrections import Correction


@receiver(deleting_study)
def delete_judging_jobs(study: Study, **kwargs: Any) -> None:
    Job.objects.filter(dataset=study.dataset_id, params__judged_study=study.pk).delete()


@receiver(correction_applied)
def delete_corrected_votes(correction: Correction, **kwargs: Any) -> None:
    """Delete the votes on texts that no longer exist, with the rationales that may quote them."""
    votes = JudgeVote.objects.filter(judge__study__dataset=correction.dataset)
    if not votes.exists():
        return
    for item_ids in batched(correction.get_rewritten_item_ids(), BATCH_SIZE, strict=False):
        votes.filter(item_id__in=item_ids).delete()
    for response_ids in batched(correction.deleted_response_ids, BATCH_SIZE, strict=False):
        items = Response.objects.filter(pk__in=response_ids).values("item")
        item_votes, deleted_ids = votes.filter(item_id__in=items), set(map(str, response_ids))
        keys = item_votes.values_list("task_key", flat=True).distinct()
        stale_keys = [key for key in keys if not deleted_ids.isdisjoint(key.split(","))]
        item_votes.filter(task_key__in=stale_keys).delete()
