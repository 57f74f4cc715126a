"""Flags: an annotator's report that a task is broken, and the researcher's list of them."""

from typing import Annotated, Any, Literal, NamedTuple

from django.db.models import QuerySet
from django.utils.translation import gettext
from pydantic import AfterValidator, Field, ValidationError

from annotation.assignment import attention_checks, content, slots
from annotation.kinds import get_kind
from annotation.kinds.base import TaskContent
from annotation.models import Flag, Lease, Participant, Study, TaskResponse
from annotation.participants.session.answers import end_interrupted_task
from annotation.participants.session.state import AnnotationSession
from core.actors import Actor
from core.exceptions import ConflictError, InvalidAnswerError
from core.models import Role
from core.permissions import require_role
from core.validation import StrictModel, reject_null_character

MAX_COMMENT_LENGTH = 2_000


class FlagBody(StrictModel):
    comment: Annotated[
        str,
        Field(min_length=1, max_length=MAX_COMMENT_LENGTH),
        AfterValidator(reject_null_character),
    ]


class FlagEntry(NamedTuple):
    """A flag with its task. Responses and systems are in the order that its annotator saw."""

    flag: Flag
    origin: Literal["task", "check", "rehearsal", "removed"]
    item_key: str | None = None
    systems: tuple[str, ...] = ()
    task: TaskContent | None = None  # None once a rebuild has removed it


def clean_comment(body: Any) -> str:
    try:
        return FlagBody.model_validate({"comment": body.get("comment")}).comment
    except ValidationError:
        message = gettext("Please say what is wrong, in up to {count} characters.")
        raise InvalidAnswerError({"comment": message.format(count=MAX_COMMENT_LENGTH)}) from None


def flag_task(session: AnnotationSession, public_id: str, comment: str) -> None:
    """Store the lease's first `comment`, and skip its task."""
    lease = session.get_lease_or_404(public_id)
    if lease.is_practice:
        raise ConflictError(gettext("Practice tasks cannot be skipped."))
    if end_interrupted_task(session, lease):
        pass
    elif lease.state == Lease.State.HELD:
        # A skipped check is served again. This one is not, since its return would identify it.
        slots.release_lease(session.study, lease, Lease.State.SKIPPED)
    elif lease.state == Lease.State.EXPIRED:
        slots.end_lease(lease, Lease.State.SKIPPED)
    elif lease.state != Lease.State.SKIPPED:
        raise ConflictError(gettext("That task is no longer available."))
    Flag.objects.get_or_create(lease=lease, study=session.study, defaults={"comment": comment})


def get_visible_flags(study: Study) -> QuerySet[Flag]:
    """Omits those of a withdrawal that is in progress."""
    return study.flags.exclude(lease__participant__status__in=Participant.WITHDRAWN_STATUSES)


def list_flags(study: Study, actor: Actor) -> QuerySet[Flag]:
    """Return the flags, newest first. They can show attention checks, so viewers are refused."""
    require_role(actor, study, Role.EDITOR)
    flags = get_visible_flags(study).order_by("-pk")
    return flags.select_related("lease__participant__annotator", "lease__task__item")


def build_entry(study: Study, flag: Flag) -> FlagEntry:
    lease, kind = flag.lease, get_kind(study.kind)
    if lease.task is None and lease.exercise is None:
        return FlagEntry(flag, "removed")
    task = content.get_reviewed_content(study, content.get_task_or_exercise(lease))
    task = kind.add_live_response(task, lease)
    responses = kind.arrange_responses(task.response_contents, lease.permutation_index)
    task = task._replace(response_contents=responses)
    if lease.task is None:
        is_check = attention_checks.is_check(lease.participant, lease)
        return FlagEntry(flag, "check" if is_check else "rehearsal", task=task)
    rows = TaskResponse.objects.filter(task=lease.task, duplicate_of=None).order_by("position")
    names = list(rows.values_list("response__system__name", flat=True))
    names += [lease.task.bot.name] if lease.task.bot else []
    systems = tuple(kind.arrange_responses(names, lease.permutation_index))
    return FlagEntry(flag, "task", lease.task.item.key, systems, task)
