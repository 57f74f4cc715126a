"""Helpers for HTML views."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.csp import CSP, build_policy

from core.exceptions import UserError
from core.models import Role
from core.permissions import get_role

PAGE_SIZE = 50


@contextmanager
def report_errors_as_messages(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        messages.error(request, str(error))


def paginate(
    request: HttpRequest, rows: Any, page_size: int = PAGE_SIZE, page_parameter: str = "page"
) -> Page[Any]:
    return Paginator(rows, page_size).get_page(request.GET.get(page_parameter))


def render_page(
    request: HttpRequest, template: str, shared_object: Any, **context: Any
) -> HttpResponse:
    """Render `template` with `can_edit`, `is_owner`, and `study` or `dataset` in its context."""
    role = get_role(request.user, shared_object)
    context |= {"can_edit": role >= Role.EDITOR, "is_owner": role >= Role.OWNER}
    context[shared_object._meta.model_name] = shared_object
    response = render(request, template, context)
    if "X-Poll" in request.headers:  # a script's request, whose page nobody sees
        keep_messages(request)
    return response


def keep_messages(request: HttpRequest) -> None:
    """Show the messages that this request has rendered on the next page too."""
    storage: Any = messages.get_messages(request)
    storage.used = False


def make_error_response(request: HttpRequest, message: str, status: int) -> HttpResponse:
    """Return JSON for an API path and an HTML page for any other."""
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    return render(None, "400.html", {"error_message": message}, status=status)


def allow_csp_origin(response: HttpResponse, origin: str, *directives: str) -> HttpResponse:
    """Override `SECURE_CSP` for `response`, so that `directives` allow 'self' and `origin`."""
    overrides = dict.fromkeys(directives, (CSP.SELF, origin))
    response[CSP.HEADER_ENFORCE] = build_policy(settings.SECURE_CSP | overrides)
    return response
