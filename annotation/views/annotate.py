"""The annotator's pages, which need no account."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from annotation.kinds import get_kind
from annotation.localization import localize_config
from annotation.models import Participant, Study
from annotation.participants import joining, statuses
from annotation.questionnaire import questions as questionnaire
from core.languages.activation import Language, use_language
from core.languages.tags import select_language


def build_page_context(study: Study) -> dict[str, Any]:
    """Omits the names of the study and its systems, since either could unblind an annotator."""
    config, kind = localize_config(study.config), get_kind(study.kind)
    with config.use_language():
        questionnaire_context = {
            "questionnaire": questionnaire.build_questionnaire(config),
            "questionnaire_notice": questionnaire.get_notice(),
            "consent_addendum": questionnaire.get_consent_addendum(study.config),
            "consent_notices": kind.get_consent_notices(study),
        }
    return questionnaire_context | {
        "config": config,
        "instructions_format": study.instructions_format,
        "config_version": study.config_version,
        "task_template": kind.template,
        "questions": kind.build_questions(config),
    }


@login_not_required
@never_cache
def show_annotation_page(request: HttpRequest, code: str) -> HttpResponse:
    """Open to anyone who has the link. Other codes get a 404, on which a browser that took part
    before the link was replaced can still withdraw."""
    try:
        target = joining.resolve_join_code(code)
    except Http404:
        # No study is known, so the browser's preference is used.
        with use_language(Language(select_language(request.headers.get("Accept-Language", "")))):
            context: dict[str, Any] = {"storage_key": code}
            return render(request, "annotation/unknown_link.html", context, status=404)
    context = build_page_context(target.study) | {
        "storage_key": code,
        "join_url": reverse("join", args=[code]),
        "tasks_url": "/api/v1/tasks/",
        "refusal": target.get_refusal(),
    }
    if target.personal_link:
        participants = target.study.participants.filter(annotator=target.personal_link.annotator_id)
        context["has_joined"] = participants.filter(quota=None).exists()
    with target.study.config.use_language():
        return render(request, "annotation/annotate.html", context)


@login_not_required
@never_cache
@csrf_exempt  # the secret in the path authorizes the request, and no cookie does
def confirm_withdrawal(request: HttpRequest, code: str) -> HttpResponse:
    """Withdraw from any device, in any state of the study. Other codes get a 404."""
    participant = get_object_or_404(Participant, withdrawal_code=code)
    if request.method == "POST":
        statuses.withdraw_participant(participant)
        return redirect(request.path)
    config = localize_config(participant.study.config)
    context = {"participant": participant, "title": config.title}
    with config.use_language():
        return render(request, "annotation/withdraw.html", context)
