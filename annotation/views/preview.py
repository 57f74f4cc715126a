"""A researcher's preview of a study. Task ids encode the state, so nothing is stored."""

import random
from itertools import batched
from typing import Any, NamedTuple

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from drf_spectacular.utils import extend_schema
from rest_framework.authentication import SessionAuthentication
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.api.annotator import get_answer_values
from annotation.assignment import attention_checks, content
from annotation.chat.messages import render_messages, require_chat
from annotation.chat.previews import PreviewConversation, clear_conversations
from annotation.config import Exercise
from annotation.kinds import get_kind
from annotation.models import Study
from annotation.participants import flags
from annotation.permissions import get_study_or_404
from annotation.questionnaire.questions import clean_questionnaire
from annotation.views.annotate import build_page_context
from dialogues.messages import serialize_messages

TASK_COUNT = 10
TASK_ID_RADIX = 1_000  # a task's id is `passed practice tasks * TASK_ID_RADIX + step index`


class Step(NamedTuple):
    task_or_exercise: int | Exercise  # a task id, or an exercise
    permutation_index: int = 0
    is_practice: bool = False


def show_preview(request: HttpRequest, name: str) -> HttpResponse:
    study = get_study_or_404(request.user, name)
    context = {"join_url": "join/", "tasks_url": "", "previewed_study": study}
    with study.config.use_language():
        return render(request, "annotation/annotate.html", build_page_context(study) | context)


def list_steps(study: Study) -> list[Step]:
    """Return the practice round, then the first tasks, with a check per `check_every - 1`."""
    config, rng = study.config, random.Random(study.seed)
    task_ids = study.tasks.filter_answerable().order_by("pk").values_list("pk", flat=True)
    task_groups = batched(task_ids[:TASK_COUNT], config.check_every - 1, strict=False)
    tasks_and_exercises: list[int | Exercise] = []
    for check_index, task_ids_in_group in enumerate(task_groups):
        tasks_and_exercises += task_ids_in_group
        if check := attention_checks.select_check(study, 0, check_index, []):
            tasks_and_exercises.insert(
                len(tasks_and_exercises)
                - len(task_ids_in_group)
                + rng.randrange(len(task_ids_in_group) + 1),
                check,
            )
    permutation_count = get_kind(study.kind).permutation_count
    steps = [Step(exercise, is_practice=True) for exercise in config.practice]
    return steps + [
        Step(task_or_exercise, rng.randrange(permutation_count))
        for task_or_exercise in tasks_and_exercises
    ]


class CsrfExemptSessionAuthentication(SessionAuthentication):
    def enforce_csrf(self, request: Request) -> None:
        """A forged preview request would change nothing."""


@extend_schema(exclude=True)
class PreviewStepView(APIView):
    """Imitates the annotator API's endpoints, other than those for withdrawal."""

    authentication_classes: Any = [CsrfExemptSessionAuthentication]

    def post(self, request: Request, name: str, action: str, task_id: str = "0") -> Response:
        study = get_study_or_404(request.user, name)
        with study.config.use_language():
            return self.run_step(request, study, action, task_id)

    def run_step(self, request: Request, study: Study, action: str, task_id: str) -> Response:
        config, kind, steps, feedback = study.config, get_kind(study.kind), list_steps(study), None
        passed_count, index = divmod(int(task_id), TASK_ID_RADIX)
        if action == "answer":
            if index >= len(steps):
                raise Http404
            task_or_exercise, permutation_index, is_practice = steps[index]
            task_content, raw_values = (
                content.get_content(task_or_exercise),
                get_answer_values(request.data),
            )
            if kind.has_bots:
                messages = PreviewConversation(request.session, study, task_id).messages
                task_content = task_content._replace(response_contents=[messages])
            values = kind.clean_answer(study, task_content, permutation_index, raw_values)
            if isinstance(task_or_exercise, Exercise) and is_practice:
                feedback = content.build_feedback(
                    study, task_or_exercise, permutation_index, values
                )
                passed_count += kind.is_exercise_passed(study, task_or_exercise, values)
        elif action == "join":
            clear_conversations(request.session)
        elif action == "flag":
            flags.clean_comment(request.data)
        elif action == "questionnaire":
            clean_questionnaire(config, get_answer_values(request.data))
        index += action in ("answer", "skip", "flag")
        has_failed = index >= len(config.practice) and not config.is_practice_passed(passed_count)
        task = None
        if index < len(steps) and not has_failed:
            step, public_id = steps[index], str(passed_count * TASK_ID_RADIX + index)
            texts = content.get_visible_content(study, step.task_or_exercise)
            task = content.serialize_task(
                study, public_id, texts, step.permutation_index, step.is_practice
            )
            task |= {"conversation": public_id} if kind.has_bots else {}
        done_count = max(0, index - len(config.practice))
        left_count = len(steps) - len(config.practice) - done_count if task else 0
        reply = {
            "task": task,
            "state": "failed_practice" if has_failed else "open",
            "config_version": study.config_version,
            "progress": {"done": done_count, "left": left_count},
        }
        if action == "join" and config.questionnaire:
            reply |= {"task": None, "state": "questionnaire"}
        return Response(reply | {"token": "preview", "feedback": feedback})


@extend_schema(exclude=True)
class PreviewMessagesView(APIView):
    """Imitates the endpoint for a task's messages, with a fixed reply."""

    authentication_classes: Any = [CsrfExemptSessionAuthentication]

    def get(self, request: Request, name: str, task_id: str) -> Response:
        study = get_study_or_404(request.user, name)
        require_chat(study)
        conversation = PreviewConversation(request.session, study, task_id)
        with study.config.use_language():
            if request.method == "POST":
                conversation.add_message(request.data)
            messages = conversation.messages
        reply = dict.fromkeys(["pending", "failed", "ended"], False)
        texts = {"messages": serialize_messages(messages)}
        return Response({**reply, **texts, "response": render_messages(study, messages)})

    post = get
