"""REST views for crowd workers' arrival and for researchers' batches."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.annotator import JoinView
from annotation.models import Participant
from annotation.participants.joining import JoinRequest
from annotation.permissions import get_study_or_404
from core.api.views import PageNumberPagination, parse_body
from core.exceptions import UserError
from core.models import Role
from crowd import actions, ledger, publication, serializers
from crowd.models import Batch
from crowd.outcomes import Outcome, Status
from crowd.payments import queries
from crowd.platforms.registry import get_platform
from crowd.recruitment import arrivals
from crowd.schemas import CrowdActionRequest, PublishRequest

ERROR_STATUS_CODES = {Status.FAILED: 409, Status.RETRYING: 503}


def build_response(outcome: Outcome, **fields: Any) -> Response:
    fields |= {"outcome": outcome.message, "status": outcome.status}
    if outcome.is_error:
        return Response(fields | {"detail": outcome.message}, ERROR_STATUS_CODES[outcome.status])
    return Response(fields)


class ArrivalView(JoinView):
    """Join from a crowd platform, with the query parameters that it added to the URL."""

    def admit_participant(
        self, request: Request, code: str, join_request: JoinRequest
    ) -> tuple[Participant, str]:
        batch = get_object_or_404(Batch, code=code)
        platform = get_platform(batch)
        with batch.study.config.use_language():
            if (arrival := platform.parse_arrival(request.query_params.dict())) is None:
                raise UserError(gettext("Accept the assignment first."))
            return arrivals.admit_worker(platform, arrival, join_request)


class CrowdView(GenericAPIView[Any]):
    queryset = Batch.objects.none()
    pagination_class = PageNumberPagination


class PublishView(CrowdView):
    @extend_schema(request=PublishRequest, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, name: str) -> Response:
        """Return the estimate. With `confirm`, also order the missing assignments."""
        study, options = get_study_or_404(request.user, name), parse_body(request, PublishRequest)
        if options.confirm:
            estimate = publication.publish_study(study, options, request.user)
            outcome = publication.get_outcome(estimate)
        else:
            estimate = publication.estimate_publication(study, options, request.user)
            outcome = Outcome("Nothing was created.", Status.PREVIEW)
        return build_response(outcome, **serializers.serialize_estimate(estimate))


class BatchesView(CrowdView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, name: str) -> Response:
        study = get_study_or_404(request.user, name, Role.EDITOR)
        batches = serializers.serialize_batches(study)
        return Response({"batches": batches, "pay": serializers.serialize_pay(study)})

    @extend_schema(request=CrowdActionRequest, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, name: str) -> Response:
        """Run an action of `segue crowd`. Each is idempotent."""
        study = get_study_or_404(request.user, name)
        action_request = parse_body(request, CrowdActionRequest)
        return build_response(actions.execute_action(study, action_request, request.user))


class SubmissionsView(CrowdView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, name: str) -> Response:
        study = get_study_or_404(request.user, name, Role.EDITOR)
        page = self.paginate_queryset(queries.get_submissions(study)) or []
        return self.get_paginated_response(serializers.serialize_submissions(study, page))


class LedgerView(CrowdView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, name: str) -> Response:
        study = get_study_or_404(request.user, name, Role.EDITOR)
        page = self.paginate_queryset(ledger.get_entries(study)) or []
        return self.get_paginated_response(list(map(serializers.serialize_entry, page)))
