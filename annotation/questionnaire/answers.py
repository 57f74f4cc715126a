"""Asking for, storing and deleting questionnaire answers."""

from typing import Any

from django.db.models import Q, QuerySet

from annotation.models import Participant, QuestionnaireAnswer, Study
from annotation.questionnaire.questions import clean_questionnaire
from core.actors import Actor
from core.models import Role
from core.permissions import require_role

ConfirmationStatus = Participant.ConfirmationStatus


def get_real_answers(study: Study) -> QuerySet[QuestionnaireAnswer]:
    """Return the answers, other than from a rehearsal."""
    answers = QuestionnaireAnswer.objects.filter(study=study.pk)
    return answers.exclude(participant__confirmation_status=ConfirmationStatus.REHEARSAL)


def list_answers(study: Study, actor: Actor) -> QuerySet[QuestionnaireAnswer]:
    require_role(actor, study, Role.EDITOR)
    return get_real_answers(study).select_related("participant__annotator").order_by("pk")


def is_questionnaire_due(study: Study, participant: Participant) -> bool:
    """An answer by a linked annotator, as from an earlier crowd assignment, is enough."""
    if not study.config.questionnaire:
        return False
    if participant.is_rehearsal:
        return not QuestionnaireAnswer.objects.filter(participant=participant).exists()
    answers = get_real_answers(study)
    return not answers.filter(participant__annotator__in=participant.linked_annotator_ids).exists()


def submit_questionnaire(
    study: Study, participant: Participant, raw_values: dict[str, Any]
) -> None:
    """Store the first answer of an active participant. Requires the study lock."""
    if participant.status == Participant.Status.ACTIVE and is_questionnaire_due(study, participant):
        values = clean_questionnaire(study.config, raw_values)
        QuestionnaireAnswer.objects.create(study=study, participant=participant, values=values)


def delete_answers(participant: Participant) -> None:
    """Delete `participant`'s answer, which they may have given in an assignment that they returned.
    Other linked answers remain, because a link does not prove that they are the same person's."""
    is_abandoned = Q(
        participant__annotator__in=participant.linked_annotator_ids,
        participant__confirmation_status=ConfirmationStatus.RETURNED,
    )
    answers = QuestionnaireAnswer.objects.filter(study=participant.study_id)
    is_own = Q(participant=participant)
    answers.filter(is_own if participant.is_rehearsal else is_own | is_abandoned).delete()
