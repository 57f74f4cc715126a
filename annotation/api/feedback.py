"""API views for a study's flags and questionnaire answers."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.models import QuestionnaireAnswer, Study
from annotation.participants import flags
from annotation.questionnaire import answers
from core.api.views import SharedObjectViewSet
from core.models import Role


class FlaggedTaskSerializer(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, Any]:
        """`context` cannot be declared, because a serializer has an attribute of that name."""
        return {
            "context": serializers.ListField(child=serializers.CharField()),
            "target": serializers.CharField(),
            "knowledge": serializers.CharField(),
            "responses": serializers.ListField(child=serializers.CharField()),
        }


class FlagSerializer(serializers.Serializer[flags.FlagEntry]):
    pseudonym = serializers.CharField(source="flag.lease.participant.annotator.pseudonym")
    comment = serializers.CharField(source="flag.comment")
    created = serializers.DateTimeField(source="flag.created_at")
    origin = serializers.CharField(help_text="task, check, rehearsal or removed")
    item = serializers.CharField(source="item_key", allow_null=True)
    systems = serializers.ListField(child=serializers.CharField())
    task = FlaggedTaskSerializer(allow_null=True)


class QuestionnaireAnswerSerializer(serializers.Serializer[QuestionnaireAnswer]):
    pseudonym = serializers.CharField(source="participant.annotator.pseudonym")
    answer = serializers.DictField(source="values")
    created = serializers.DateTimeField(source="created_at")


class FeedbackViewSet(SharedObjectViewSet):
    queryset = Study.objects.filter_visible()
    required_role = Role.EDITOR

    @extend_schema(responses=FlagSerializer(many=True))
    @action(detail=True, url_path="flags")
    def list_flags(self, request: Request, name: str) -> Response:
        """Newest first. Responses and systems are in the order that the annotator saw."""
        study = self.get_object()
        page: Any = self.paginate_queryset(flags.list_flags(study, request.user))
        entries: Any = [flags.build_entry(study, flag) for flag in page]
        return self.get_paginated_response(FlagSerializer(entries, many=True).data)

    @extend_schema(responses=QuestionnaireAnswerSerializer(many=True))
    @action(detail=True, url_path="questionnaire")
    def list_questionnaire_answers(self, request: Request, name: str) -> Response:
        """Individual answers, which no export or release holds."""
        rows = answers.list_answers(self.get_object(), request.user)
        return self.paginate_response(rows, QuestionnaireAnswerSerializer)
