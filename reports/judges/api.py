"""The REST endpoints for a study's judges."""

from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.permissions import get_study_or_404
from core.actors import Actor
from core.api.parsers import JSONParser
from core.api.views import MULTIPART, ApiViewSet, parse_body
from core.models import Job, Role
from core.permissions import lookup_name_or_404
from dialogues import uploads
from inference.judges import roster
from inference.judges.jobs import start_judging
from inference.judges.models import Judge
from inference.judges.schemas import JudgingRequest
from reports.judges.schemas import VoteImportOptions
from reports.judges.views import download_votes
from reports.judges.vote_files import import_votes
from reports.options import TABLE_FORMATS


class JudgeSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    origin = serializers.CharField(help_text="The model, or the file's name.")
    settings = serializers.JSONField(allow_null=True)
    provenance = serializers.JSONField()
    job = serializers.IntegerField(allow_null=True)
    state = serializers.ChoiceField(Job.State.values)
    error = serializers.CharField()
    votes = serializers.IntegerField()
    expected_votes = serializers.IntegerField(allow_null=True)
    missing_votes = serializers.DictField(child=serializers.IntegerField())
    outdated_votes = serializers.IntegerField()


class ImportedJudgeSerializer(JudgeSerializer):
    notes = serializers.ListField(child=serializers.CharField())


class VoteImportBody(VoteImportOptions):
    files: list[bytes] = []


def get_judge_or_404(actor: Actor, name: str, judge_name: str, role: Role = Role.VIEWER) -> Judge:
    return lookup_name_or_404(roster.get_judges(get_study_or_404(actor, name, role)), judge_name)


class JudgeViewSet(ApiViewSet):
    """A study's model judges."""

    queryset = Judge.objects.none()
    serializer_class = JudgeSerializer
    parser_classes = [JSONParser, MultiPartParser]

    def list(self, request: Request, name: str) -> Response:
        judges = roster.list_judges(get_study_or_404(request.user, name), request.user)
        return self.paginate_response(judges, JudgeSerializer)

    @extend_schema(
        request={"application/json": JudgingRequest, MULTIPART: VoteImportBody},
        responses={202: JudgeSerializer, 201: ImportedJudgeSerializer},
    )
    def create(self, request: Request, name: str) -> Response:
        """Start or resume a model (202), or import a file of votes (201)."""
        study = get_study_or_404(request.user, name, Role.EDITOR)
        if not request.FILES:
            judge = start_judging(study, parse_body(request, JudgingRequest), request.user)
            return Response(JudgeSerializer(roster.summarize_judge(judge, request.user)).data, 202)
        upload = uploads.get_single_file(request.FILES.getlist("files"))
        [file], options = uploads.read_uploaded_files([upload]), parse_body(request, VoteImportBody)
        judge, notes = import_votes(study, file, options, request.user)
        summary = vars(roster.summarize_judge(judge, request.user)) | {"notes": notes}
        return Response(ImportedJudgeSerializer(summary).data, 201)

    def retrieve(self, request: Request, name: str, judge: str) -> Response:
        summary = roster.summarize_judge(get_judge_or_404(request.user, name, judge), request.user)
        return Response(JudgeSerializer(summary).data)

    def destroy(self, request: Request, name: str, judge: str) -> Response:
        roster.delete_judge(get_judge_or_404(request.user, name, judge, Role.EDITOR), request.user)
        return Response(status=204)


class JudgeVotesView(APIView):
    @extend_schema(
        parameters=[OpenApiParameter("format", enum=TABLE_FORMATS, default="csv")],
        responses={(200, "*/*"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, name: str, judge: str) -> HttpResponseBase:
        format = request.query_params.get("format", "csv")
        return download_votes(get_judge_or_404(request.user, name, judge), format, request.user)
