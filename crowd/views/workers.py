"""The pages that crowd workers open. They need no cookie, and may be in the platform's iframe."""

from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import csrf_exempt

from annotation.views.annotate import build_page_context
from core.exceptions import UserError
from core.tokens import hash_secret
from core.views import allow_csp_origin
from crowd.models import Batch
from crowd.platforms import rehearsal
from crowd.platforms.base import Platform
from crowd.platforms.registry import get_platform
from crowd.platforms.simulator import SimulatorRequest
from crowd.recruitment import arrivals

# MTurk's iframe and its form are on different hosts of one domain.
MTURK_ORIGIN = "https://*.mturk.com"


def render_assignment(request: HttpRequest, platform: Platform) -> HttpResponse:
    """Render the annotator's page, or a preview if the request names no assignment."""
    batch = platform.batch
    is_rehearsal = batch.mode in Batch.TEST_MODES
    context = build_page_context(batch.study) | {"batch": batch, "is_rehearsal": is_rehearsal}
    if not (arrival := platform.parse_arrival(request.GET.dict())):
        return render(request, "crowd/preview.html", context)
    arrivals.get_listing(platform, arrival)
    submission_id = arrival.submission_id if platform.has_submission_api else ""
    context |= {
        "platform_title": platform.title if platform.has_submission_api else "",
        "storage_key": hash_secret(f"{batch.code}:{submission_id}:{arrival.worker_id}"),
        "join_url": reverse("arrive", args=[batch.code], query=request.GET),
        "tasks_url": "/api/v1/tasks/",
        "refusal": "closed" if batch.closed_at and not platform.has_submission_api else "",
    }
    return render(request, "annotation/annotate.html", context)


@login_not_required
@never_cache
@xframe_options_exempt
def show_assignment(request: HttpRequest, code: str) -> HttpResponse:
    """Open to anyone with the batch's code. Stores nothing."""
    batch = get_object_or_404(Batch, code=code)
    platform = get_platform(batch)
    with batch.study.config.use_language():
        try:
            response = render_assignment(request, platform)
        except UserError as error:
            response = render(request, "crowd/refusal.html", {"message": error}, status=400)
    if not platform.uses_iframe:
        return response
    url = urlsplit(platform.get_worker_site_url())
    origin = MTURK_ORIGIN if url.netloc.endswith(".mturk.com") else f"{url.scheme}://{url.netloc}"
    return allow_csp_origin(response, origin, "frame-ancestors", "form-action")


@login_not_required
@never_cache
@csrf_exempt
@xframe_options_exempt
def serve_simulator(request: HttpRequest, code: str, path: str) -> HttpResponse:
    """Serve a simulator's site for workers. Open to anyone with a rehearsal's code."""
    batches = Batch.objects.filter(mode=Batch.Mode.REHEARSAL, platform__in=rehearsal.SIMULATORS)
    simulator_request = SimulatorRequest(
        request.method or "", f"/{path}", request.GET.dict(), request.headers, request.body
    )
    with rehearsal.open_simulator(get_object_or_404(batches, code=code)) as simulator:
        status, body, headers = simulator.handle_site_request(simulator_request)
    response = HttpResponse(body, status=status, headers=headers)
    directives = ("frame-src", "frame-ancestors", "form-action", "style-src")
    return allow_csp_origin(response, settings.SEGUE_PUBLIC_URL, *directives)
