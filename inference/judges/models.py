"""Judges and their votes."""

from django.db import models

from core.db.indexes import make_partial_index

NO_PART = -1  # a `position` or `turn` that does not apply. Null would escape the unique constraint


class Judge(models.Model):
    study = models.ForeignKey("annotation.Study", models.CASCADE, related_name="judges")
    name = models.CharField(max_length=100)
    settings = models.JSONField(null=True)  # `JudgeSettings`, or null if its votes were imported
    provenance = models.JSONField(default=dict)
    job = models.ForeignKey("core.Job", models.SET_NULL, null=True, related_name="+")  # the latest
    is_hidden = models.BooleanField(default=False)  # while it is imported or deleted
    updated_at = models.DateTimeField(auto_now_add=True)  # heartbeat while hidden

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="unique_judge_name")]


class JudgeVote(models.Model):
    """One label for one part of a question, in one display order.

    It refers to responses and to a question's wording, not to a task. A redesign or an edit
    therefore deletes nothing: a vote counts whenever the study asks that question of those texts.
    """

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="votes", db_index=False)
    item_id = models.BigIntegerField(db_index=True)
    task_key = models.CharField(max_length=50)  # see `JudgedTask.key`
    question_digest = models.CharField(max_length=16)  # see `compute_question_digest`
    position = models.SmallIntegerField()
    turn = models.SmallIntegerField()
    permutation_index = models.PositiveSmallIntegerField()
    label = models.CharField(max_length=50, blank=True)  # empty if the vote is missing
    failure = models.CharField(max_length=20, blank=True)  # a key of `votes.MISSING_VOTE_LABELS`
    rationale = models.TextField(blank=True)
    # The answers in which annotators wrote the responses. A withdrawal deletes them, and so this.
    first_writing = models.ForeignKey(
        "annotation.Answer", models.CASCADE, null=True, related_name="+", db_index=False
    )
    second_writing = models.ForeignKey(
        "annotation.Answer", models.CASCADE, null=True, related_name="+", db_index=False
    )

    class Meta:
        indexes = [make_partial_index("first_writing"), make_partial_index("second_writing")]
        constraints = [
            models.UniqueConstraint(
                fields=[
                    *("judge", "task_key", "question_digest"),
                    *("position", "turn", "permutation_index"),
                ],
                name="unique_judge_vote",
            )
        ]
