"""The page that creates a draft study from a preset, or as a copy of another."""

from itertools import count
from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.csp import CSP
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.csp import csp_override

from annotation.assignment.content import serialize_task
from annotation.forms.studies import NewStudyForm
from annotation.kinds import get_kinds_by_preset
from annotation.kinds.base import StudyKind
from annotation.models import Study
from annotation.permissions import get_study_or_404
from annotation.presets import Preset
from annotation.studies import creation, preset_preview
from annotation.views.annotate import build_page_context
from core.exceptions import UserError
from core.forms import get_post_data, report_errors_in_form
from core.languages.activation import DEFAULT_LANGUAGE
from core.models import Role
from core.validation import validate_model
from core.views import render_page
from dialogues.models import Dataset
from dialogues.permissions import get_dataset_or_404

PREVIEW_TEMPLATE = "annotation/preset_preview.html"


class PresetCard(NamedTuple):
    name: str
    preset: Preset
    kind: StudyKind
    disabled_reason: str | None


@csp_override(settings.SECURE_CSP | {"frame-src": (CSP.SELF,)})
def create_study(request: HttpRequest, name: str) -> HttpResponse:
    dataset = get_dataset_or_404(request.user, name, Role.EDITOR)
    source_name = request.GET.get("like")
    source = get_study_or_404(request.user, source_name) if source_name else None
    initial = {
        "name": suggest_study_name(f"{source.name[:85]}-copy" if source else f"{name[:85]}-study"),
        "preset": request.GET.get("preset"),
        "systems": request.GET.getlist("systems"),
    }
    form = NewStudyForm(get_post_data(request), dataset, request.user, initial, source)
    if form.is_valid():
        with report_errors_in_form(form):
            study = creation.create_study(form.get_options(), request.user)
            return redirect("study", study.name)
    cards = [] if source else list_preset_cards(dataset, len(form.system_names))
    usable_names = [card.name for card in cards if not card.disabled_reason]
    names = (form.data.get("preset"), initial["preset"], *usable_names)
    selected = next((name for name in names if name in usable_names), None)
    context = {"form": form, "cards": cards, "selected_preset": selected}
    return render_page(request, "annotation/new_study.html", dataset, **context)


def suggest_study_name(stem: str) -> str:
    used_names = set(Study.objects.filter(name__startswith=stem).values_list("name", flat=True))
    return next(name for number in count(1) if (name := f"{stem}-{number}") not in used_names)


def list_preset_cards(dataset: Dataset, system_count: int) -> list[PresetCard]:
    """Return each preset: comparisons first, and last those that `dataset` cannot support."""
    features, cards = preset_preview.DatasetFeatures(dataset, system_count), []
    for name, kind in get_kinds_by_preset().items():
        preset = kind.presets[name]
        cards.append(PresetCard(name, preset, kind, features.find_unmet_requirement(kind, preset)))
    return sorted(
        cards, key=lambda card: (bool(card.disabled_reason), card.kind.response_count < 2)
    )


@xframe_options_sameorigin
@csp_override(settings.SECURE_CSP | {"frame-ancestors": (CSP.SELF,)})
def preview_preset(request: HttpRequest, name: str) -> HttpResponse:
    """Render the first task that a preset would make, for a frame. Nothing is stored."""
    dataset, query = get_dataset_or_404(request.user, name, Role.EDITOR), request.GET
    values = {
        "name": "preview",
        "preset": query.get("preset"),
        "systems": query.getlist("systems"),
        "config": {"language": query.get("language", DEFAULT_LANGUAGE)},
    }
    try:
        options = validate_model(creation.StudyOptions, values)
        study, content = preset_preview.build_preview(dataset, options, request.user)
    except UserError as error:
        return render(request, PREVIEW_TEMPLATE, {"error": str(error)})
    with study.config.use_language():
        task = serialize_task(study, "preview", content, 0, is_practice=False)
        return render(request, PREVIEW_TEMPLATE, build_page_context(study) | {"task": task})
