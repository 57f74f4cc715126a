"""Rulings on disagreements."""

from django.conf import settings
from django.db import models

from annotation.models.assignment import Task


class Adjudication(models.Model):
    """An adjudicator's label where annotators disagreed. It never enters a report."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="adjudications", db_index=False)
    question = models.CharField(max_length=50)
    side = models.CharField(max_length=1, blank=True)  # a response's letter, if `per_response`
    turn = models.PositiveIntegerField(default=0)  # from 1, if `per_turn`
    label = models.JSONField(null=True)  # null for a note with no ruling
    votes = models.JSONField(default=dict)  # counts by label; a change outdates the ruling
    note = models.TextField(blank=True)
    decided_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["task", "question", "side", "turn"], name="unique_adjudication"
            )
        ]
