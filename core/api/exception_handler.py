"""Mapping exceptions to API responses.

This imports DRF's views, so it cannot share a module with the classes that those views load.
"""

from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from rest_framework import views
from rest_framework.exceptions import ErrorDetail, NotAuthenticated
from rest_framework.response import Response

from core.api.authentication import get_bearer_token
from core.db.outages import OUTAGE_ERRORS, UNAVAILABLE_MESSAGE, log_outage
from core.exceptions import InvalidAnswerError, UserError


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, OUTAGE_ERRORS):
        log_outage(error)
        return Response({"detail": UNAVAILABLE_MESSAGE}, 503, headers={"Retry-After": "1"})
    if isinstance(error, RequestDataTooBig):
        limit_mib = settings.DATA_UPLOAD_MAX_MEMORY_SIZE / 2**20
        error = UserError(f"The request body is over the limit of {limit_mib:g} MiB.")
    elif isinstance(error, TooManyFieldsSent | TooManyFilesSent):
        error = UserError("The request has too many fields or files.")
    elif isinstance(error, NotAuthenticated) and get_bearer_token(context["request"]):
        error.detail = ErrorDetail("The API token is not valid. Create one on your account page.")
    # Field names and messages can quote lone surrogates from the request, which UTF-8 rejects.
    if isinstance(error, InvalidAnswerError):
        errors = {ascii(field)[1:-1]: [message] for field, message in error.messages.items()}
        return Response(errors, error.api_status)
    if isinstance(error, UserError):
        return Response({"detail": str(error).encode(errors="replace").decode()}, error.api_status)
    return views.exception_handler(error, context)
