"""The REST endpoints that the annotator's page calls."""

from functools import partial
from typing import Any

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.api import annotator_schemas as schemas
from annotation.assignment import content
from annotation.kinds import get_kind
from annotation.kinds.base import TaskContent
from annotation.models import Lease, Participant, Study
from annotation.participants import flags, joining, statuses
from annotation.participants.session import answers, leasing, progress
from annotation.participants.session.state import AnnotationSession, run_in_session
from annotation.questionnaire.answers import submit_questionnaire
from annotation.sequential import monitor
from core.api.authentication import BearerAuthentication, get_bearer_token
from core.exceptions import ConflictError, InvalidAnswerError
from core.network import get_client_ip
from core.tokens import hash_secret
from core.validation import validate_model

# Exclusion is not disclosed: an excluded annotator sees the ordinary finish page.
STATE_BY_DISCLOSED_STATUS = {
    Participant.Status.FAILED_PRACTICE.value: "failed_practice",
    Participant.Status.WITHDRAWN.value: "withdrawn",
}


class AnnotatorTokenAuthentication(BearerAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Participant]:
        participant = joining.find_participant_by_token(get_bearer_token(request))
        if participant is None:
            raise AuthenticationFailed("Open the study's link to take part.")
        return None, participant


@extend_schema(tags=["annotator"], request=None, responses=schemas.SessionReply)
class SessionView(APIView):
    """Applies this endpoint's action, then replies with the task that the annotator now holds."""

    authentication_classes: Any = [AnnotatorTokenAuthentication]
    permission_classes = []

    def post(self, request: Request, **kwargs: str) -> Response:
        assert isinstance(request.auth, Participant)
        return Response(self.run_session(request.auth, request.data))

    def apply_action(self, session: AnnotationSession, body: Any) -> None:
        """Runs under the study lock, before the next task is leased."""

    def advance_session(
        self, body: Any, session: AnnotationSession
    ) -> tuple[AnnotationSession, Lease | None, TaskContent | None]:
        """Apply the action, and return `session` with the next lease and its texts."""
        self.apply_action(session, body)
        if (lease := leasing.acquire_lease(session)) is None:
            return session, None, None
        source = content.get_task_or_exercise(lease)
        return session, lease, content.get_visible_content(session.study, source)

    def run_session(self, participant: Participant, body: Any) -> dict[str, Any]:
        session, lease, texts = run_in_session(participant, partial(self.advance_session, body))
        study, participant = session.study, session.participant
        monitor.notify_change(study)
        task = None
        if lease and texts:
            with study.config.use_language():
                task = content.serialize_task(
                    study, lease.public_id, texts, lease.permutation_index, lease.is_practice
                )
            if get_kind(study.kind).has_bots:  # tasks on one item are otherwise identical
                task["conversation"] = get_conversation_key(lease)
        is_finished = not lease and not session.is_questionnaire_due
        completion = progress.get_completion(study, participant) if is_finished else None
        left_count = progress.estimate_remaining_count(study, participant, lease) if lease else 0
        optional_fields = {
            "feedback": session.feedback,
            "late": session.is_answer_late,
            "completion": completion,
            "withdrawal_link": not lease and participant.withdrawal_link,
        }
        return {
            "task": task,
            "state": get_state(session, has_next_step=bool(lease or completion)),
            "config_version": study.config_version,
            "progress": {"done": participant.answer_count, "left": left_count},
        } | {name: value for name, value in optional_fields.items() if value}


def get_conversation_key(lease: Lease) -> str:
    """Return a value that is equal for one participant's leases on a task, and reveals nothing."""
    value = f"{lease.participant_id}:{lease.source_task_id}"
    return salted_hmac("conversation", value, algorithm="sha256").hexdigest()[:16]


def get_state(session: AnnotationSession, has_next_step: bool) -> str:
    study, participant = session.study, session.participant
    if session.is_throttled:
        return "ahead"
    if session.is_questionnaire_due:
        return "questionnaire"
    if participant.status in STATE_BY_DISCLOSED_STATUS:
        return STATE_BY_DISCLOSED_STATUS[participant.status]
    if has_next_step:
        return study.state
    if participant.completion:
        return "timed_out" if participant.is_timed_out else "skipped_all"
    return Study.State.CLOSED if study.is_closing else study.state


def get_answer_values(body: Any) -> dict[str, Any]:
    if not isinstance(body.get("answer"), dict):
        raise InvalidAnswerError({"answer": "Send the answer as an object, by question."})
    return body["answer"]


class NextTaskView(SessionView):
    def apply_action(self, session: AnnotationSession, body: Any) -> None:
        if session.find_held_lease() is None:
            joining.check_held_lease_limit(session.study, session.participant.ip_hash)


@extend_schema(request=schemas.AnswerBody)
class AnswerView(SessionView):
    def apply_action(self, session: AnnotationSession, body: Any) -> None:
        is_pasted = body.get("pasted") is True
        answers.submit_answer(session, self.kwargs["task"], get_answer_values(body), is_pasted)


class SkipView(SessionView):
    def apply_action(self, session: AnnotationSession, body: Any) -> None:
        answers.skip_task(session, self.kwargs["task"])


@extend_schema(request=flags.FlagBody)
class FlagView(SessionView):
    """Reports the task as broken, and skips it."""

    def apply_action(self, session: AnnotationSession, body: Any) -> None:
        flags.flag_task(session, self.kwargs["task"], flags.clean_comment(body))


@extend_schema(request=schemas.QuestionnaireBody)
class QuestionnaireView(SessionView):
    """Answers the questionnaire. Only the first answer is stored."""

    def apply_action(self, session: AnnotationSession, body: Any) -> None:
        if body.get("config_version") not in (None, session.study.config_version):
            raise ConflictError(gettext("The study has changed. Please check your answers."))
        submit_questionnaire(session.study, session.participant, get_answer_values(body))


class UndoView(SessionView):
    def apply_action(self, session: AnnotationSession, body: Any) -> None:
        answers.undo_answer(session, self.kwargs["task"])


class WithdrawView(SessionView):
    """Deletes the annotator's answers in this study."""

    def run_session(self, participant: Participant, body: Any) -> dict[str, Any]:
        statuses.withdraw_participant(participant)
        return super().run_session(participant, body)


@extend_schema(responses=schemas.WithdrawalLinkReply)
class WithdrawalLinkView(SessionView):
    """Replies with the page on which the annotator can withdraw from any device."""

    def run_session(self, participant: Participant, body: Any) -> dict[str, Any]:
        return {"withdrawal_link": participant.withdrawal_link}


@extend_schema(request=schemas.JoinBody, responses=schemas.JoinReply)
class JoinView(SessionView):
    """Records consent and issues a token. Send an earlier token to remain the same annotator."""

    authentication_classes = []

    def admit_participant(
        self, request: Request, code: str, join_request: joining.JoinRequest
    ) -> tuple[Participant, str]:
        """Return the participant for the link `code`, and a new token."""
        return joining.join_study(joining.resolve_join_code(code), join_request)

    def post(self, request: Request, **kwargs: str) -> Response:
        body: Any = request.data
        if body.get("consent") is not True:
            raise InvalidAnswerError({"consent": "Taking part needs your consent."})
        join_key = validate_model(schemas.JoinBody, body).join_key
        join_request = joining.JoinRequest(
            token_owner=joining.find_participant_by_token(get_bearer_token(request)),
            ip_address=get_client_ip(request) or "unknown",
            key_digest=hash_secret(join_key) if join_key else "",
        )
        participant, token = self.admit_participant(request, kwargs["code"], join_request)
        identity = {
            "token": token,
            "pseudonym": participant.annotator.pseudonym,
            "withdrawal_link": participant.withdrawal_link,
        }
        return Response(identity | self.run_session(participant, body))
