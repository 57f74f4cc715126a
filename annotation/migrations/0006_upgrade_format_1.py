"""Fill the fields that format 1 lacks, and delete the texts that its writers had undone."""

import json
import secrets
from collections import Counter
from typing import Any

from django.db import migrations
from django.db.models import Count, F, Q

ERASED_TEXT = "[erased at its writer's request]"


def get_rows(apps: Any, editor: Any, model_name: str) -> Any:
    return apps.get_model("annotation", model_name).objects.using(editor.connection.alias)


def fill_participants(apps: Any, editor: Any) -> None:
    """Give each a withdrawal code of its own, and stop counting skipped checks as served."""
    participants = get_rows(apps, editor, "Participant")
    skipped_checks = get_rows(apps, editor, "Lease").filter(task=None, state="skipped")
    skip_counts = dict(skipped_checks.values_list("participant").annotate(Count("pk")))
    for pk, checked in list(participants.values_list("pk", "checked")):
        participants.filter(pk=pk).update(
            withdrawal_code=secrets.token_hex(12), checked=max(0, checked - skip_counts.get(pk, 0))
        )
    for link in list(get_rows(apps, editor, "PersonalLink").all()):
        link.folded_name = link.name.casefold()
        link.save(update_fields=["folded_name"])


def fill_studies(apps: Any, editor: Any) -> None:
    get_rows(apps, editor, "Study").filter(kind="transition").update(requires_target=True)
    events = get_rows(apps, editor, "Event")
    events.filter(text__startswith="The study was closed early").update(kind="shortfall")


def fill_decision_votes(apps: Any, editor: Any) -> None:
    """A ruling that a unanimous vote contradicts gets no votes, so it returns to the queue."""
    counted = get_rows(apps, editor, "Answer").filter(status="counted")
    for decision in list(get_rows(apps, editor, "Decision").all()):
        answers = counted.filter(task=decision.task_id).values_list("values", flat=True)
        votes = Counter(values[decision.question] for values in answers)
        if len(votes) > 1 or decision.label in votes:
            decision.votes = votes
            decision.save(update_fields=["votes"])


def erase_undone_texts(apps: Any, editor: Any) -> None:
    responses = get_rows(apps, editor, "Response").filter(answer__status="undone")
    tasks = get_rows(apps, editor, "Task").filter(
        Q(response_a__in=responses) | Q(response_b__in=responses)
    )
    leases = get_rows(apps, editor, "Lease")
    answered = leases.filter(task__in=tasks, state="answered", seat__isnull=False)
    empty_seats = get_rows(apps, editor, "Seat").filter(task__in=tasks)
    for seat in list(
        empty_seats.exclude(pk__in=answered.values("seat")).exclude(state="cancelled")
    ):
        if seat.state != "spared":
            tasks.filter(pk=seat.task_id).update(wanted=F("wanted") - 1)
        seat.state, seat.ticket = "cancelled", None
        seat.save(update_fields=["state", "ticket"])
    leases.filter(task__in=tasks, state__in=["held", "expired"]).update(
        state="retired", deadline=None, seat=None
    )
    get_rows(apps, editor, "Participant").filter(undoable__task__in=tasks).update(undoable=None)
    responses.update(text=ERASED_TEXT, erased=True, author=None, answer=None, details=None)
    undone = get_rows(apps, editor, "Answer").filter(status="undone", study__kind="transition")
    undone.update(values={})


def replace_surrogates(apps: Any, editor: Any) -> None:
    """A file name that was not UTF-8 left lone surrogates, which PostgreSQL cannot store."""
    for system in list(get_rows(apps, editor, "System").all()):
        text = json.dumps(system.provenance, ensure_ascii=False)
        if (cleaned := text.encode(errors="replace").decode()) != text:
            system.provenance = json.loads(cleaned)
            system.save(update_fields=["provenance"])


class Migration(migrations.Migration):
    dependencies = [("annotation", "0005_participant_and_study_state")]

    operations = [
        migrations.RunPython(fill_participants),
        migrations.RunPython(fill_studies),
        migrations.RunPython(fill_decision_votes),
        migrations.RunPython(erase_undone_texts),
        migrations.RunPython(replace_surrogates),
    ]
