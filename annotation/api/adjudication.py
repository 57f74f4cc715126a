"""API views for a study's disagreements."""

from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.schemas import RulingRequest
from annotation.api.serializers import DisagreementSerializer
from annotation.models import Study
from annotation.quality import adjudication
from core.api.views import SharedObjectViewSet, parse_body


class DisagreementViewSet(SharedObjectViewSet):
    queryset = Study.objects.filter_visible()

    @extend_schema(responses=DisagreementSerializer(many=True))
    @action(detail=True, url_path="disagreements")
    def list_disagreements(self, request: Request, name: str) -> Response:
        """The consensus export has their texts and votes."""
        study = self.get_object()
        rulings = adjudication.get_rulings(study)
        labels = {dispute: decision.label for dispute, decision in rulings.current.items()}
        rows = [
            dispute.get_parameters() | {"decision": labels.get(dispute)}
            for dispute in adjudication.list_disputes(study, rulings)
        ]
        return self.paginate_response(rows, DisagreementSerializer)

    @extend_schema(request=RulingRequest, responses={204: None})
    @list_disagreements.mapping.post
    def save_ruling(self, request: Request, name: str) -> Response:
        study, ruling = self.get_object(), parse_body(request, RulingRequest)
        dispute = adjudication.Dispute(ruling.task, ruling.question, ruling.side, ruling.turn)
        adjudication.save_ruling(study, dispute, ruling, request.user)
        return Response(status=status.HTTP_204_NO_CONTENT)
