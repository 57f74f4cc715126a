"""The texts of a task, and what an annotator's browser is sent about it."""

import json
from typing import Any

from annotation.config import Exercise, MessageConfig
from annotation.kinds import get_kind
from annotation.kinds.base import TaskContent
from annotation.models import Lease, Study
from annotation.questions import parts
from core.db import sql
from dialogues.markup.html import render_response, render_text
from dialogues.messages import (
    dump_response,
    format_response_text,
    get_roles,
    get_turns,
    load_response,
    serialize_messages,
)

TASK_CONTENT_QUERY = """
    SELECT CAST(item.context AS TEXT), CAST(item.roles AS TEXT), item.system_prompt, item.target,
        item.knowledge, response.text, CAST(response.messages AS TEXT)
    FROM annotation_task AS task
    JOIN dialogues_item AS item ON item.id = task.item_id
    LEFT JOIN annotation_taskresponse AS task_response
        ON task_response.task_id = task.id AND task_response.duplicate_of IS NULL
    LEFT JOIN dialogues_response AS response ON response.id = task_response.response_id
    WHERE task.id = %s ORDER BY task_response.position"""


def load_task_content(task_id: int) -> TaskContent:
    """A response that is a duplicate of another is left out."""
    rows = sql.execute(TASK_CONTENT_QUERY, task_id)
    context, roles, system_prompt, target, knowledge, *_ = rows[0]
    responses = [
        load_response(text, messages and json.loads(messages))
        for *_, text, messages in rows
        if text is not None
    ]
    return TaskContent(
        json.loads(context),
        roles and json.loads(roles),
        system_prompt,
        target,
        knowledge,
        responses,
    )


def get_content(task_or_exercise: int | Exercise) -> TaskContent:
    """Return the texts of a task, given its id, or of an exercise."""
    if isinstance(task_or_exercise, int):
        return load_task_content(task_or_exercise)
    exercise = task_or_exercise
    return TaskContent(
        exercise.context,
        exercise.roles,
        exercise.system_prompt,
        exercise.target,
        exercise.knowledge,
        exercise.list_response_contents(),
    )


def build_exercise(values: dict[str, Any]) -> Exercise:
    """Skip validation, because the copy of a real task may exceed the limits of a config."""
    responses = [
        response
        if isinstance(response, str)
        else [MessageConfig.model_construct(**message) for message in response]
        for response in values.get("responses", [])
    ]
    values = values | {"responses": responses}
    return Exercise.model_construct(**values)


def copy_to_exercise(content: TaskContent, **values: Any) -> Exercise:
    """Return an exercise that is displayed exactly as `content` is."""
    fields = content._asdict()
    stored_responses = map(dump_response, fields.pop("response_contents"))
    responses = [messages or text for text, messages in stored_responses]
    return build_exercise(fields | {"responses": responses} | values)


def get_task_or_exercise(lease: Lease) -> int | Exercise:
    return lease.task_id or build_exercise(lease.exercise or {})


def get_reviewed_content(study: Study, task_or_exercise: int | Exercise) -> TaskContent:
    """Return the texts for a study's researchers. A system prompt needs `show_system_prompt`."""
    content = get_content(task_or_exercise)
    return content if study.config.show_system_prompt else content._replace(system_prompt="")


def get_visible_content(study: Study, task_or_exercise: int | Exercise) -> TaskContent:
    """Return the texts for annotators. The knowledge also needs `show_knowledge`, and a bot's
    target needs `show_target`."""
    content = get_reviewed_content(study, task_or_exercise)
    if get_kind(study.kind).has_bots and not study.config.show_target:
        content = content._replace(target="")
    return content if study.config.show_knowledge else content._replace(knowledge="")


def serialize_task(
    study: Study, public_id: str, content: TaskContent, permutation_index: int, is_practice: bool
) -> dict[str, Any]:
    """Return all that the browser learns about a task. An attention check looks like any other.

    `content` is from `get_visible_content`. Rendering can be slow: do not hold the study lock.
    """
    kind, text_format = get_kind(study.kind), study.text_format
    arranged = kind.arrange_responses(content.response_contents, permutation_index)
    has_source_map = any(row.needs_source_map for row in kind.build_questions(study.config))
    texts = {name: getattr(content, name) for name in ("system_prompt", "target", "knowledge")}
    turns = [
        None if isinstance(response, str) else serialize_messages(get_turns(response))
        for response in arranged
    ]
    messages = {name: value for name, value in kind.name_responses(turns).items() if value}
    return {
        "id": public_id,
        "kind": study.kind,
        "context": content.context,
        "roles": get_roles(len(content.context), content.roles),
        **{name: text or None for name, text in texts.items()},
        **kind.name_responses(list(map(format_response_text, arranged))),
        **({"messages": messages} if any(turns) else {}),
        **({"practice": True} if is_practice else {}),
        **kind.get_task_settings(study),
        "layout": "long" if content.is_long else "short",
        "html": {
            "context": [render_text(text, text_format) for text in content.context],
            **{name: render_text(text, text_format) for name, text in texts.items() if text},
            **kind.name_responses(
                [render_response(value, text_format, has_source_map) for value in arranged]
            ),
        },
    }


def build_feedback(
    study: Study, exercise: Exercise, permutation_index: int, values: dict[str, Any]
) -> dict[str, Any]:
    """Return the reply to a practice answer. `right` holds the displayed choices that pass."""
    kind, displayed = get_kind(study.kind), {}
    display = kind.get_display(exercise.list_response_contents(), permutation_index)
    for question in kind.build_questions(study.config):
        if (expected := exercise.expected_answers.get(question.key)) is not None:
            is_na, subject = (
                parts.expects_na(question, expected),
                display.get_subject(parts.WHOLE_TASK),
            )
            displayed[question.key] = (
                expected if is_na else question.get_displayed_expected(expected, subject)
            )
    return {
        "passed": kind.is_exercise_passed(study, exercise, values) if displayed else None,
        "right": displayed,
        "text": exercise.feedback,
    }
