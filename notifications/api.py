"""The REST views of destinations."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.views import ApiViewSet, parse_body
from core.permissions import lookup_name_or_404
from notifications import destinations
from notifications.models import Destination


class DestinationSerializer(serializers.ModelSerializer[Destination]):
    account = serializers.CharField(source="user.username", allow_null=True, read_only=True)
    status = serializers.CharField(read_only=True)

    class Meta:
        model = Destination
        fields = [
            *("name", "service", "account", "status"),
            *("last_sent_at", "last_failed_at", "last_error"),
        ]


class DestinationViewSet(ApiViewSet):
    queryset = Destination.objects.none()  # for the OpenAPI schema
    serializer_class = DestinationSerializer
    lookup_field = "name"
    lookup_value_regex = "[^/]+"

    def get_object(self) -> Destination:
        rows = destinations.get_destinations(self.request.user)
        return lookup_name_or_404(rows, self.kwargs["name"])

    def list(self, request: Request) -> Response:
        rows = destinations.get_destinations(request.user)
        return self.paginate_response(rows, DestinationSerializer)

    @extend_schema(request=destinations.NewDestination)
    def create(self, request: Request) -> Response:
        """Add a destination for notifications. Nothing is sent to check it."""
        body = parse_body(request, destinations.NewDestination)
        destination = destinations.add_destination(body, request.user)
        return Response(DestinationSerializer(destination).data, status.HTTP_201_CREATED)

    def destroy(self, request: Request, name: str) -> Response:
        destinations.remove_destination(self.get_object(), request.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"], url_path="test")
    def send_test_message(self, request: Request, name: str) -> Response:
        """Send a test message. The reply is 409 if the service does not accept it."""
        destinations.send_test_message(self.get_object(), request.user)
        return Response(status=status.HTTP_204_NO_CONTENT)
