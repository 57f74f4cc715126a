"""The pages that edit a study's config."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from annotation.forms.config import ConfigForm, ExercisesForm, InstructionsForm, QuestionnaireForm
from annotation.forms.language import LanguageForm
from annotation.models import Study
from annotation.permissions import get_study_or_404
from annotation.studies import states, updates
from core.exceptions import UserError
from core.forms import get_post_data, report_errors_in_form
from core.models import Role
from core.views import render_page, report_errors_as_messages


def edit_instructions(request: HttpRequest, name: str) -> HttpResponse:
    return edit_config(request, name, InstructionsForm, "annotation/editor/instructions.html")


def edit_questionnaire(request: HttpRequest, name: str) -> HttpResponse:
    return edit_config(request, name, QuestionnaireForm, "annotation/editor/questionnaire.html")


def edit_language(request: HttpRequest, name: str) -> HttpResponse:
    return edit_config(request, name, LanguageForm, "annotation/editor/language.html")


def edit_exercises(request: HttpRequest, name: str) -> HttpResponse:
    build_form = partial(ExercisesForm, page_number=request.GET.get("page"))
    return edit_config(request, name, build_form, "annotation/editor/exercises.html")


def edit_config(
    request: HttpRequest,
    name: str,
    build_form: Callable[[QueryDict | None, Study], ConfigForm],
    template: str,
    **context: Any,
) -> HttpResponse:
    """Save the form, then apply the state button that submitted it, if any."""
    study = get_study_or_404(request.user, name, Role.EDITOR)
    form = build_form(get_post_data(request), study)
    if form.is_valid():
        with report_errors_in_form(form):
            try:
                changes = form.get_changes()
                names = updates.update_study(study, changes, request.user)
            except updates.VersionConflictError as error:
                form.accept_current_version()
                advice = "Compare them in a new tab, or save again to keep yours."
                raise UserError(f"{error} {advice}") from None
            finish_edit(request, study, names)
            if replaced_names := sorted(set(names) - changes.config.keys()):
                notice = "The preset described another question, so neutral text replaces its"
                messages.info(request, f"{notice} {' and '.join(replaced_names)}.")
            if "action" in request.POST:  # the overview has the link and the progress
                return redirect("study", name)
            return redirect(request.get_full_path())
    return render_page(request, template, study, form=form, is_editor_page=True, **context)


def finish_edit(request: HttpRequest, study: Study, changed_names: list[str]) -> None:
    """Report what was saved, then apply the state button that submitted the form, if any."""
    summary = f"Saved: {', '.join(changed_names)}." if changed_names else "No changes."
    messages.success(request, summary)
    if (transition := request.POST.get("action", "")) in ("open", "pause"):
        with report_errors_as_messages(request):
            states.change_study_state(study, transition, request.user)
