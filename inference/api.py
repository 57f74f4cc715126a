"""The REST views that start generation and training, and that list what they produced."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.mixins import DestroyModelMixin, ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.api.views import ApiViewSet, parse_body
from core.models import Role
from dialogues.api.serializers import JobSerializer
from dialogues.permissions import get_dataset_or_404
from dialogues.provenance import redact_sources
from inference.generation.failures import get_failures, get_visible_message
from inference.generation.jobs import start_generation
from inference.generation.recipes import GenerationRequest
from inference.models import FailedItem, TrainedModel
from inference.trained_models import delete_trained_model, get_trained_models
from inference.training.jobs import start_training
from inference.training.schemas import TrainingRequest


class GenerateView(APIView):
    @extend_schema(request=GenerationRequest, responses={202: JobSerializer, 204: None})
    def post(self, request: Request, name: str) -> Response:
        """Start or resume a system, or preview five responses. 204 if no response is missing.

        Failed items are tried again, and `max_new_tokens` can then be raised.
        """
        dataset = get_dataset_or_404(request.user, name, Role.EDITOR)
        job = start_generation(dataset, parse_body(request, GenerationRequest), request.user)
        return Response(JobSerializer(job).data, 202) if job else Response(status=204)


class FailedItemSerializer(serializers.ModelSerializer[FailedItem]):
    system = serializers.CharField(source="system.name")
    item = serializers.CharField(source="item.key")
    message = serializers.SerializerMethodField()

    class Meta:
        model = FailedItem
        fields = ["system", "item", "cause", "message", "reasoning"]

    def get_message(self, failure: FailedItem) -> str:
        return get_visible_message(failure, self.context["request"].user)


class FailedItemViewSet(ListModelMixin, ApiViewSet):
    """The items for which a model gave no usable response, with the cause."""

    queryset = FailedItem.objects.none()
    serializer_class = FailedItemSerializer

    def get_queryset(self) -> Any:
        return get_failures(get_dataset_or_404(self.request.user, self.kwargs["name"]))


class TrainView(APIView):
    @extend_schema(request=TrainingRequest, responses={202: JobSerializer})
    def post(self, request: Request, name: str) -> Response:
        """Start or resume training. `settings` takes the options of `segue train`."""
        dataset = get_dataset_or_404(request.user, name, Role.EDITOR)
        job = start_training(dataset, parse_body(request, TrainingRequest), request.user)
        return Response(JobSerializer(job).data, 202)


class TrainedModelSerializer(serializers.ModelSerializer[TrainedModel]):
    dataset = serializers.CharField(source="dataset.name")

    class Meta:
        model = TrainedModel
        fields = ["name", "architecture", "dataset", "settings", "provenance", "history", "created"]
        extra_kwargs = {"created": {"source": "created_at"}}

    def to_representation(self, instance: TrainedModel) -> Any:
        data = super().to_representation(instance)
        if not self.context["request"].user.is_superuser:
            data["settings"] = redact_sources(data["settings"])
        return data


class TrainedModelViewSet(ListModelMixin, RetrieveModelMixin, DestroyModelMixin, ApiViewSet):
    """The trained models of the datasets that you can view."""

    queryset = TrainedModel.objects.none()
    serializer_class = TrainedModelSerializer
    lookup_field, lookup_url_kwarg, lookup_value_regex = "name", "model", "[^/\0]+"

    def get_queryset(self) -> Any:
        return get_trained_models(self.request.user).defer(None)

    def perform_destroy(self, instance: TrainedModel) -> None:
        delete_trained_model(instance, self.request.user)
