"""Generating a comparison's attention checks ahead of time, outside the study lock."""

import random
from collections.abc import Iterator
from itertools import chain, cycle

from django.db.models import Exists, OuterRef

from annotation.assignment import content, slots
from annotation.config import Exercise
from annotation.kinds import get_questions
from annotation.kinds.base import TaskContent
from annotation.models import AttentionCheck, Study, TaskResponse
from dialogues.messages import ResponseContent, get_turns, list_replies
from dialogues.models import Response
lazy from analysis import tfidf

SAMPLE_TASK_COUNT = 200
MAX_CHECK_COUNT = 100
MAX_COMPARED_CHARACTERS = 5_000
# An unrelated response may be at most this similar to the item, relative to the item's own.
MAX_SIMILARITY_RATIO = 0.5


def get_check(study: Study, index: int, author_ids: list[int]) -> Exercise | None:
    """Return check `index`, modulo the pool size, among those with no text by `author_ids`."""
    if not (question_key := study.config.auto_checks):
        return None
    pool = study.attention_checks.exclude(related_response__author__in=author_ids)
    pool = pool.exclude(unrelated_response__author__in=author_ids).order_by("pk")
    if not (check_count := pool.count()):
        return None
    check = pool.select_related("related_response__item", "unrelated_response")[index % check_count]
    item = check.related_response.item
    question = {question.key: question for question in get_questions(study)}[question_key]
    responses = [check.related_response.content, check.unrelated_response.content]
    responses[1] = replace_assistant_turns(*responses)
    others = list_other_responses(study, check.related_response, author_ids)
    responses += [response for response in others[1:] if response not in responses]
    texts = TaskContent(
        item.context, item.roles, item.system_prompt, item.target, item.knowledge, responses
    )
    expected_answers = {question.key: question.get_generated_check_labels()}
    return content.copy_to_exercise(texts, expected_answers=expected_answers)


def list_other_responses(
    study: Study, response: Response, author_ids: list[int]
) -> list[ResponseContent]:
    """Return what is displayed beside `response` in a task with no text by `author_ids`. A check
    has the unrelated response in place of the first, and so is as long as a real task."""
    tasks = study.tasks.filter_answerable().filter(item=response.item_id)
    tasks = tasks.exclude(task_responses__response__author__in=author_ids)
    rows = TaskResponse.objects.filter(response=response, task__in=tasks)
    if (row := rows.order_by("task").first()) is None:
        return []
    others = list(content.load_task_content(row.task_id).response_contents)
    del others[row.position if row.duplicate_of is None else row.duplicate_of]
    # Stored order follows the systems, and the same one should not always be replaced.
    return random.Random(response.pk).sample(others, len(others))


def replace_assistant_turns(
    related: ResponseContent, unrelated: ResponseContent
) -> ResponseContent:
    """Return `related` with the assistant's turns of `unrelated`. Both sides then have the same
    user turns, as real continuations do, and only one side answers them."""
    replies = list_replies(unrelated)
    if isinstance(related, str) or not replies:
        return replies[0] if replies else unrelated
    reply_cycle = cycle(replies)
    return tuple(
        turn._replace(content=next(reply_cycle)) if turn.role == "assistant" else turn
        for turn in related
    )


def fill_pool(study: Study) -> None:
    """Generate the study's checks if it uses `auto_checks` and has none."""
    if not study.config.auto_checks or study.attention_checks.exists():
        return
    if not (pairs := list(pair_responses(sample_responses(study), random.Random(study.seed)))):
        return
    with slots.lock_study(study.pk):
        responses = Response.objects.filter(pk__in=[response.pk for response in chain(*pairs)])
        erased_ids = set(responses.filter(is_erased=True).values_list("pk", flat=True))
        if not study.attention_checks.exists():
            AttentionCheck.objects.bulk_create(
                AttentionCheck(study=study, related_response=related, unrelated_response=unrelated)
                for related, unrelated in pairs
                if erased_ids.isdisjoint([related.pk, unrelated.pk])
            )


def fill_empty_pools() -> None:
    """Refill pools that an erasure emptied, or that predate an upgrade."""
    has_checks = Exists(AttentionCheck.objects.filter(study=OuterRef("pk")))
    for study in Study.objects.filter(~has_checks, state=Study.State.OPEN):
        fill_pool(study)


def sample_responses(study: Study) -> list[Response]:
    """Return the responses of the first tasks. Tasks are stored in random order."""
    task_ids = list(study.tasks.order_by("pk").values_list("pk", flat=True)[:SAMPLE_TASK_COUNT])
    response_ids = study.tasks.filter(pk__in=task_ids).get_response_ids()
    responses = Response.objects.filter_usable().filter(pk__in=response_ids)
    return list(responses.exclude(text="").select_related("item").order_by("pk"))


def are_independent(first: Response, second: Response) -> bool:
    conversation = first.item.conversation
    is_same_conversation = conversation and conversation == second.item.conversation
    return not (first.item == second.item or is_same_conversation or first.text == second.text)


def split_by_speaker(response: Response) -> tuple[str, str]:
    """Return all the text that `response` replies to, and the text of its assistant."""
    turns, item = get_turns(response.content), response.item
    prompts = [*item.context, item.target, *(text for role, text in turns if role == "user")]
    return " ".join(prompts), " ".join(text for role, text in turns if role == "assistant")


def pair_responses(
    responses: list[Response], rng: random.Random
) -> Iterator[tuple[Response, Response]]:
    """Pair the responses that best match their items with responses that match those items least,
    by tf-idf cosine. Words that most texts share weigh little, so long texts can be paired."""
    if not (count := len(responses)):
        return
    rng.shuffle(responses)
    prompts, replies = zip(*map(split_by_speaker, responses), strict=True)
    texts = [prompt[-MAX_COMPARED_CHARACTERS:] for prompt in prompts]
    texts += [reply[:MAX_COMPARED_CHARACTERS] for reply in replies]
    similarity = tfidf.compute_similarities(texts)[:count, count:].tolist()
    reply_counts = [len(list_replies(response.content)) for response in responses]
    best_matches = sorted(range(count), key=lambda index: -similarity[index][index])
    for index in best_matches[: min(MAX_CHECK_COUNT, max(1, count // 2))]:
        row = similarity[index]
        candidates = [
            column
            for column in range(count)
            if row[column] <= MAX_SIMILARITY_RATIO * row[index]
            and reply_counts[column] >= reply_counts[index]
            and are_independent(responses[index], responses[column])
        ]
        rng.shuffle(candidates)
        if candidates:
            yield responses[index], responses[min(candidates, key=row.__getitem__)]
