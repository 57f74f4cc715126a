"""The adjudication queue, which shows one disagreement at a time."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from annotation.assignment import content
from annotation.config import Choice
from annotation.forms.adjudication import RulingForm
from annotation.kinds import get_questions
from annotation.kinds.base import TaskContent
from annotation.models import Study
from annotation.permissions import get_study_or_404
from annotation.quality import adjudication, labels
from annotation.quality.adjudication import Dispute, Ruling, Rulings, VoteCounts
from annotation.quality.answers import AnswerDetails, describe_answer
from annotation.questions.base import NOT_APPLICABLE, Label, Question
from annotation.results import get_study_result
from annotation.views.results import get_timeout, render_progress
from core.forms import get_post_data, report_errors_in_form
from core.models import Role
from core.validation import validate_model
from core.views import render_page


def adjudicate_disputes(request: HttpRequest, name: str) -> HttpResponse:
    """Show the requested dispute, or else the first without a current ruling."""
    study = get_study_or_404(request.user, name, Role.EDITOR)
    scan = partial(adjudication.scan_votes, study)
    if not (result := get_study_result(study, "disputes", scan, get_timeout(request))):
        return render_progress(request, study, "Finding the disagreements")
    rulings = adjudication.get_rulings(study)
    disputes = adjudication.list_disputes(study, rulings, result.value)
    unresolved = [dispute for dispute in disputes if dispute not in rulings.current]
    form = RulingForm(get_post_data(request))
    if form.is_valid():
        with report_errors_in_form(form):
            submitted, direction = save_form(request, study, form), request.POST.get("move", "")
            adjacent = find_adjacent(submitted, disputes if direction else unresolved, direction)
            return redirect(get_dispute_url(study, adjacent))
    requested = find_requested(request, disputes)
    if current := requested or next(iter(unresolved), None):
        index, context = disputes.index(current), get_dispute_context(study, current, rulings)
    else:
        index = len(disputes)
        context = {
            "unlabelled_count": adjudication.count_unlabelled_tasks(rulings, result.value),
            "has_adjudicable": bool(adjudication.list_adjudicable(study)),
            "other_keys": [
                question.key
                for question in get_questions(study)
                if not adjudication.is_adjudicable(question)
            ],
        }
    if requested and form.is_bound:
        context["note"] = request.POST.get("note", "")
    context |= {
        "result": result,
        "dispute_count": len(disputes),
        "resolved_count": len(disputes) - len(unresolved),
        "number": index + 1,
        "previous_url": index > 0 and get_dispute_url(study, disputes[index - 1]),
        "has_next": index + 1 < len(disputes),
    }
    return render_page(request, "annotation/adjudicate.html", study, form=form, **context)


def save_form(request: HttpRequest, study: Study, form: RulingForm) -> Dispute:
    """Save the label or a changed note, and return the form's dispute."""
    values = form.cleaned_data
    dispute = Dispute(values["task"], values["question"], values["side"], values["turn"] or 0)
    label = values["categories"] if values["is_set"] else values["label"]
    if label is not None or "note" in form.changed_data:
        ruling = validate_model(Ruling, {"label": label, "note": values["note"]})
        adjudication.save_ruling(study, dispute, ruling, request.user, values["version"])
    return dispute


def find_requested(request: HttpRequest, disputes: list[Dispute]) -> Dispute | None:
    parameters = request.POST or request.GET
    if not (task := parameters.get("task")):
        return None
    key = task, parameters.get("question"), parameters.get("side", ""), parameters.get("turn", "0")
    candidates = (dispute for dispute in disputes if str(dispute.task) == task)
    return next((dispute for dispute in candidates if tuple(map(str, dispute)) == key), None)


def find_adjacent(current: Dispute, disputes: list[Dispute], direction: str) -> Dispute | None:
    if direction == "previous":
        return max((dispute for dispute in disputes if dispute < current), default=None)
    return min((dispute for dispute in disputes if dispute > current), default=None)


def get_dispute_url(study: Study, dispute: Dispute | None) -> str:
    query = dispute.get_parameters() if dispute else {}
    return reverse("study-adjudicate", args=[study.name], query=query)


def get_dispute_context(study: Study, dispute: Dispute, rulings: Rulings) -> dict[str, Any]:
    question, address = adjudication.find_part(study, dispute)
    votes, ruling = adjudication.get_votes(study, dispute), rulings.current.get(dispute)
    task, outdated = (
        content.get_reviewed_content(study, dispute.task),
        rulings.outdated.get(dispute),
    )
    responses, ruled_label = task.response_contents, ruling and ruling.label
    positions = range(len(responses)) if address.position is None else [address.position]
    return {
        "dispute": dispute,
        "outdated_label": outdated and labels.format_label(question, outdated.label),
        "stored_note": rulings.notes.get(dispute, ""),
        "note": rulings.notes.get(dispute, ""),
        "version": adjudication.get_version(study, dispute),
        "question": question.config,
        "task": task,
        "reply_number": address.position is not None and address.position + 1,
        "turn_texts": [
            (position + 1, labels.get_subject(responses, address._replace(position=position)))
            for position in (positions if dispute.turn else [])
        ],
        "text_format": study.text_format,
        "options": list_options(question, votes, ruled_label),
        "categories": list_category_options(question, votes, ruled_label),
        "vote_count": votes.total(),
        "rationales": list_rationales(study, dispute, task),
    }


def list_options(question: Question, votes: VoteCounts, ruled_label: Label) -> list[dict[str, Any]]:
    """Return a button for each ruling that is a single label."""
    buttons = [] if question.measurement == "set" else question.get_buttons()
    buttons += [
        (Choice(value=NOT_APPLICABLE, label="Not applicable"), "")
    ] * question.needs_na_button
    return [
        {
            "label": label,
            "choice": choice,
            "shortcut": shortcut,
            "vote_count": votes[label],
            "is_chosen": label == ruled_label,
        }
        for label, (choice, shortcut) in zip(
            adjudication.list_single_labels(question), buttons, strict=True
        )
    ]


def list_category_options(
    question: Question, votes: VoteCounts, ruled_label: Label
) -> list[dict[str, Any]]:
    """Return a checkbox for each category of a set. Without a ruling, the majority's are ticked."""
    sets = [
        row for row in map(adjudication.decode_label, votes.elements()) if isinstance(row, list)
    ]
    options = []
    for choice in question.choices if question.measurement == "set" else []:
        count = sum(choice.value in names for names in sets)
        is_ruled = isinstance(ruled_label, list)
        is_chosen = choice.value in ruled_label if is_ruled else 2 * count > votes.total()
        options.append({"choice": choice, "vote_count": count, "is_chosen": is_chosen})
    return options


def list_rationales(study: Study, dispute: Dispute, task: TaskContent) -> list[AnswerDetails]:
    """Return each answer that has the disputed vote and a text, with only those labels."""
    rationales, answers = [], study.answers.filter_counted().filter(task=dispute.task)
    for answer in answers.select_related("lease", "participant").order_by("pk"):
        details = describe_answer(study, answer, task)
        votes = [label for label in details.labels if (dispute.task, *label[:3]) == dispute]
        if votes and (texts := [label for label in details.labels if label.is_written]):
            rationales.append(replace(details, labels=votes + texts))
    return rationales
