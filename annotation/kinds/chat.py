"""Talk to a hidden bot, then answer questions about the conversation."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from django.db.models import Max, QuerySet
from django.utils.translation import gettext

from annotation.config import StudyConfig
from annotation.kinds.base import CandidatesBySystem, StudyKind, TaskContent, TaskSpec
from annotation.models import Answer, ChatUsage, Lease, Study
from annotation.presets.chat import PRESETS
from annotation.questions.choice import RatingScale
from annotation.transcripts import load_transcript
from core.exceptions import InvalidAnswerError, UserError
from core.names import format_names
from dialogues.messages import dump_response, list_replies
from dialogues.models import Response, System

TRANSCRIPT_SYSTEM_SUFFIX = "-chat"
MAX_SYSTEM_NAME_LENGTH = 100


def get_bots(study: Study) -> QuerySet[System]:
    return System.objects.filter(dataset=study.dataset_id, name__in=study.systems).order_by("pk")


def get_transcript_system(bot: System) -> System:
    """Return the system that stores the conversations with `bot`. That is `bot` itself, unless it
    has responses of another origin, with which a later study must not mix them."""
    system = bot
    while system.responses.filter(answer=None, is_erased=False).exists():
        stem = system.name[: MAX_SYSTEM_NAME_LENGTH - len(TRANSCRIPT_SYSTEM_SUFFIX)]
        system, _ = System.objects.get_or_create(
            dataset_id=bot.dataset_id,
            name=stem + TRANSCRIPT_SYSTEM_SUFFIX,
            defaults={"source": System.Source.MODEL, "provenance": {"chats_with": bot.name}},
        )
        if len(system.name) == MAX_SYSTEM_NAME_LENGTH:
            break
    return system


class Chat(StudyKind):
    presets = PRESETS
    question_type = RatingScale
    has_bots = True
    task_verb = "rated"
    balancing_method = "each annotator meeting the bots in a balanced order (Williams design)"

    def check_settings(self, config: StudyConfig) -> None:
        if config.min_turns > config.max_turns:
            raise UserError(
                f"min_turns ({config.min_turns}) cannot exceed max_turns ({config.max_turns})."
            )
        if config.practice or config.checks or config.auto_checks:
            raise UserError(
                "A chat study takes no practice, checks or auto_checks. For an attention check, "
                "add a deliberately bad bot and name it in control_bot."
            )

    def find_system_error(self, system: System) -> str | None:
        return None if system.can_chat else "is not a bot. Add one with `segue system add`"

    def check_design(self, study: Study) -> None:
        if not (name := study.config.control_bot):
            return
        if name not in study.systems or len(study.systems) < 2:
            raise UserError(
                "control_bot must name one of at least two bots of the study: "
                f"{format_names(study.systems)} (got {name!r})."
            )

    def prepare_study(self, study: Study) -> None:
        ChatUsage.objects.create(study=study)

    def plan_tasks(
        self, study: Study, item_id: int, candidates: CandidatesBySystem
    ) -> Iterator[TaskSpec]:
        return (TaskSpec(item_id, bot_id=bot.pk) for bot in get_bots(study))

    def plan_items(
        self,
        study: Study,
        items: Iterable[tuple[int, CandidatesBySystem]],
        is_extension: bool = False,
        required_systems: Collection[str] = (),
    ) -> Iterator[tuple[int, list[TaskSpec]]]:
        specs = list(self.plan_tasks(study, 0, {}))
        for item_id, _ in items:
            yield item_id, [spec._replace(item_id=item_id) for spec in specs]

    def name_responses(self, values: Sequence[Any]) -> dict[str, Any]:
        """A task is leased before it has a response."""
        return super().name_responses(values) if values else {}

    def get_task_settings(self, study: Study) -> dict[str, Any]:
        return study.config.model_dump(include={"min_turns", "max_turns", "max_message_length"})

    def get_consent_notices(self, study: Study) -> list[str]:
        notices = [
            gettext(
                "You will chat with computer programs, not with people. Your messages are sent to "
                "a language model, whose replies could be wrong or offensive. We store the "
                "conversations, may show them to other participants and may publish them, so "
                "please write nothing personal. Withdrawing deletes our copy."
            )
        ]
        bots = get_bots(study)
        if any(bot.uses_third_party for bot in bots):
            notices.append(
                gettext(
                    "Your messages also go to a third party: an outside service that runs a model "
                    "for us. It may keep them under its own terms, and we cannot delete them there."
                )
            )
        elif any(bot.has_endpoint for bot in bots):
            # An endpoint on loopback can be a proxy or a tunnel.
            text = gettext("A separate service runs the model, and it may be a third party’s.")
            notices.append(text)
        return notices

    def add_live_response(self, content: TaskContent, lease: Lease) -> TaskContent:
        messages = load_transcript(lease).completed_messages
        return content._replace(response_contents=[messages] if messages else [])

    def check_answerable(self, study: Study, lease: Lease) -> None:
        if load_transcript(lease).is_pending:
            raise InvalidAnswerError({"messages": gettext("Please wait for the reply first.")})

    def is_interrupted(self, study: Study, lease: Lease) -> bool:
        transcript = load_transcript(lease)
        return transcript.is_failed and len(transcript.completed_turns) < study.config.min_turns

    def clean_answer(
        self, study: Study, content: TaskContent, permutation_index: int, values: dict[str, Any]
    ) -> dict[str, Any]:
        turn_count = sum(len(list_replies(response)) for response in content.response_contents)
        if turn_count < study.config.min_turns:
            message = gettext("Please chat a little longer before you rate the conversation.")
            raise InvalidAnswerError({"messages": message})
        return super().clean_answer(study, content, permutation_index, values)

    def process_answer(self, study: Study, answer: Answer) -> None:
        """Store the conversation as a response, which is usable while `answer` counts."""
        assert answer.task and answer.task.bot_id
        # The row lock orders this with the answers of other studies that have the bot.
        bot = System.objects.select_for_update(no_key=True).get(pk=answer.task.bot_id)
        system = get_transcript_system(bot)
        item_responses = system.responses.filter(item=answer.task.item_id)
        text, messages = dump_response(load_transcript(answer.lease).completed_messages)
        Response.objects.create(
            system=system,
            item_id=answer.task.item_id,
            ordinal=item_responses.aggregate(last=Max("ordinal", default=-1))["last"] + 1,
            text=text,
            messages=messages,
            author_id=answer.participant.annotator_id,
            answer=answer,
        )

    def get_single_responses(self, study: Study) -> None:
        return None


KIND = Chat()
