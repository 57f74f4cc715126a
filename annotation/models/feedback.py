"""What annotators send besides answers: flags on tasks, and the questionnaire."""

from django.db import models

from annotation.models.assignment import Lease
from annotation.models.participants import Participant
from annotation.models.studies import Study


class Flag(models.Model):
    """A report that a task is broken. Withdrawal deletes it with its lease."""

    lease = models.OneToOneField(Lease, models.CASCADE, related_name="flag")
    study = models.ForeignKey(Study, models.CASCADE, related_name="flags")
    comment = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)


class QuestionnaireAnswer(models.Model):
    participant = models.OneToOneField(
        Participant, models.CASCADE, related_name="questionnaire_answer"
    )
    study = models.ForeignKey(Study, models.CASCADE, related_name="questionnaire_answers")
    values = models.JSONField()  # labels by question key
    created_at = models.DateTimeField(auto_now_add=True)
