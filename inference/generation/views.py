"""A dataset's Generate tab, and the progress page of a generation job."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from core.actors import Actor
from core.forms import get_post_data, report_errors_in_form
from core.jobs import queue
from core.models import Job, Role
from core.views import render_page
from dialogues.markup.formats import detect_text_format
from dialogues.models import Dataset, Response
from dialogues.permissions import get_dataset_or_404
from dialogues.views.jobs import find_job, list_jobs
from inference.backends.base import DEFAULT_MODEL
from inference.backends.copy import BASELINES
from inference.completions import FAILURE_LABELS
from inference.generation.failures import count_causes, get_failures, get_visible_message
from inference.generation.forms import GenerationForm, RetryForm
from inference.generation.jobs import GENERATION_HANDLER, start_generation
from inference.generation.summaries import format_failure_counts, format_job_remarks
from inference.trained_models import TRAINED_PREFIX, get_trained_models

SUGGESTED_MODELS = [DEFAULT_MODEL, "HuggingFaceTB/SmolLM2-360M-Instruct", "openai-community/gpt2"]
MAX_LISTED_FAILURES = 20


def show_generation_page(request: HttpRequest, name: str) -> HttpResponse:
    dataset = get_dataset_or_404(request.user, name, Role.EDITOR)
    session_key = f"generation-form:{dataset.pk}"
    if "reset" in request.POST:
        request.session.pop(session_key, None)
        return redirect(request.get_full_path())
    if trained_name := request.GET.get("trained"):
        initial = {"model": TRAINED_PREFIX + trained_name, "system": trained_name}
    else:  # the last accepted submission, so that a preview leads back to the same settings
        initial = request.session.get(session_key, {})
    form = GenerationForm(get_post_data(request), dataset, request.user, initial)
    if form.is_valid():
        with report_errors_in_form(form):
            job = start_generation(dataset, form.build_request(), request.user)
            request.session[session_key] = form.cleaned_data
            if job:
                return redirect(reverse("generation", args=[name, job.pk], query=request.GET))
            messages.success(request, f"{form.cleaned_data['system']} already has these responses.")
    trained_names = [TRAINED_PREFIX + model.name for model in get_trained_models(request.user)]
    context = {"form": form, "model_names": [*trained_names, *SUGGESTED_MODELS, *BASELINES]}
    jobs = list_jobs(request, dataset, GENERATION_HANDLER)
    return render_page(request, "inference/generate.html", dataset, jobs=jobs, **context)


def show_generation_job(request: HttpRequest, name: str, id: int) -> HttpResponse:
    job = find_job(request, name, id, GENERATION_HANDLER)
    system_name = job.params.get("system")
    is_retry = system_name and "retry" in request.POST
    if request.method == "POST" and not is_retry:
        return redirect(request.get_full_path())
    form = RetryForm(request.POST if is_retry else None)
    form.fields["max_new_tokens"].widget.attrs["placeholder"] = (
        job.params["recipe"]["max_new_tokens"] or ""
    )
    if form.is_valid():
        with report_errors_in_form(form):
            retry = start_generation(job.dataset, form.build_request(system_name), request.user)
            return redirect(
                reverse("generation", args=[name, (retry or job).pk], query=request.GET)
            )
    context: dict[str, Any] = {
        "progress": queue.get_progress(job),
        "remarks": format_job_remarks(job),
        "form": form,
    }
    if system_name:
        context |= describe_failures(job.dataset, system_name, request.user)
    responses = Response.objects.filter(system__dataset=job.dataset, system__name=system_name)
    if job.state == Job.State.DONE and not system_name:
        context["preview"] = rows = queue.get_results(job)[0]["preview"]
        texts = (text for row in rows for text in (*row["context"], row["text"]))
        context["text_format"] = detect_text_format(texts)
    elif job.state == Job.State.DONE and responses.exists():
        query: dict[str, Any] = {"preset": "c2t2-pairwise"}
        if other_systems := request.GET.getlist("compare"):
            query["systems"] = [*other_systems, system_name]
        context["compare_url"] = reverse("new-study", args=[name], query=query)
    return render_page(request, "inference/job.html", job.dataset, job=job, **context)


def describe_failures(dataset: Dataset, system_name: str, actor: Actor) -> dict[str, Any]:
    """Return the template's context for the items that `system_name` still lacks."""
    failures = get_failures(dataset, system_name)
    counts = count_causes(failures)
    rows = [
        {
            "item": failure.item.key,
            "label": FAILURE_LABELS[failure.cause],
            "message": get_visible_message(failure, actor),
        }
        for failure in failures[:MAX_LISTED_FAILURES]
    ]
    return {
        "failures": rows,
        "failure_count": sum(counts.values()),
        "failure_summary": format_failure_counts(counts),
    }
