"""Pages whose content can take seconds to compute."""

from http import HTTPStatus

from django.http import HttpRequest, HttpResponse

from annotation.models import Study
from annotation.results import PAGE_TIMEOUT_SECONDS
from core.background import NO_TIMEOUT
from core.views import keep_messages, render_page


def get_timeout(request: HttpRequest) -> float:
    """A POST waits for the result, because a progress page would lose its form."""
    return NO_TIMEOUT if request.method == "POST" else PAGE_TIMEOUT_SECONDS


def render_progress(request: HttpRequest, study: Study, title: str) -> HttpResponse:
    """Return a page that polls its own URL, and reloads once the status is no longer 202."""
    response = render_page(request, "annotation/computing.html", study, title=title)
    keep_messages(request)
    response.status_code = HTTPStatus.ACCEPTED
    response["Cache-Control"] = "no-store"
    return response
