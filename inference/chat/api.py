"""The REST views that add a bot, and that let a researcher chat with one."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.api.views import parse_body
from core.models import Role
from dialogues.api.serializers import SystemSerializer
from dialogues.datasets import get_systems
from dialogues.messages import serialize_messages
from dialogues.models import System
from dialogues.permissions import get_dataset_or_404
from inference.chat import trials
from inference.chat.bots import NewBot, add_bot, get_bot_or_404


class BotsView(APIView):
    @extend_schema(request=NewBot, responses={201: SystemSerializer})
    def post(self, request: Request, name: str) -> Response:
        """Add a bot for chat studies. Only an administrator can set `endpoint`."""
        dataset = get_dataset_or_404(request.user, name, Role.EDITOR)
        bot = add_bot(dataset, parse_body(request, NewBot), request.user)
        system = get_systems(dataset).get(pk=bot.pk)
        return Response(SystemSerializer(system, context={"request": request}).data, 201)


class TrialSerializer(serializers.Serializer[Any]):
    messages = serializers.ListField(child=serializers.DictField(child=serializers.CharField()))
    pending = serializers.BooleanField()
    error = serializers.CharField(allow_null=True)


class TrialView(APIView):
    def serialize_trial(self, bot: System) -> dict[str, Any]:
        turns = list(trials.get_turns(bot, self.request.user))
        return {
            "messages": serialize_messages(trials.list_messages(turns)),
            "pending": any(turn.is_pending for turn in turns),
            "error": trials.describe_problem(turns, self.request.user) or None,
        }

    @extend_schema(responses=TrialSerializer)
    def get(self, request: Request, name: str, bot: str) -> Response:
        """Your own conversation with a bot, without the item's opening turns."""
        return Response(self.serialize_trial(get_bot_or_404(request.user, name, bot)))

    @extend_schema(request=trials.TrialMessage, responses={202: TrialSerializer})
    def post(self, request: Request, name: str, bot: str) -> Response:
        """Send a message. Repeat the GET call until `pending` is false."""
        system = get_bot_or_404(request.user, name, bot)
        trials.send_message(system, parse_body(request, trials.TrialMessage), request.user)
        return Response(self.serialize_trial(system), 202)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, name: str, bot: str) -> Response:
        trials.clear_conversation(get_bot_or_404(request.user, name, bot), request.user)
        return Response(status=204)
