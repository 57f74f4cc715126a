"""The API view that searches a study's answers."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.models import Study
from annotation.quality import answers
from annotation.quality.answers import AnswerDetails, AnswerQuery
from annotation.quality.labels import ReadableLabel
from core.api.views import SharedObjectViewSet
from core.validation import validate_model

QUERY_PARAMETERS = [
    OpenApiParameter(name, description=field.description or "")
    for name, field in AnswerQuery.model_fields.items()
]


class ReadableLabelSerializer(serializers.Serializer[ReadableLabel]):
    question = serializers.CharField()
    side = serializers.CharField(help_text="A response's letter, or empty.")
    turn = serializers.IntegerField(help_text="An assistant turn, from 1, or 0.")
    text = serializers.CharField()


class StudyAnswerSerializer(serializers.Serializer[AnswerDetails]):
    item = serializers.CharField(source="answer.task.item.key")
    task = serializers.IntegerField(source="answer.task_id")
    annotator = serializers.CharField(source="answer.participant.annotator.pseudonym")
    status = serializers.CharField(source="answer.status")
    seconds = serializers.FloatField(source="answer.duration_seconds")
    systems = serializers.ListField(child=serializers.CharField())
    responses = serializers.ListField(source="task.responses", child=serializers.CharField())
    shown_order = serializers.ListField(child=serializers.CharField())
    values = serializers.JSONField(source="answer.values")
    labels = ReadableLabelSerializer(many=True)


class AnswerViewSet(SharedObjectViewSet):
    queryset = Study.objects.filter_visible()

    @extend_schema(parameters=QUERY_PARAMETERS, responses=StudyAnswerSerializer(many=True))
    @action(detail=True, url_path="answers")
    def list_answers(self, request: Request, name: str) -> Response:
        """Newest first. Labels name the responses by letter, in the order of `systems`."""
        study, parameters = self.get_object(), request.query_params
        values = {key: parameters[key] for key in AnswerQuery.model_fields if parameters.get(key)}
        answer_ids: Any = answers.search_answers(
            study, validate_model(AnswerQuery, values), request.user
        )
        rows: Any = answers.load_answers(
            study, self.paginate_queryset(answer_ids) or [], request.user
        )
        return self.get_paginated_response(StudyAnswerSerializer(rows, many=True).data)
