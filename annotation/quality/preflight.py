"""Warnings about a study's data and config, for its researcher to read before it opens."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Count, F, Q, QuerySet

from analysis.phrases import format_count
from analysis.words import UNSPACED_RANGES, split_words
from annotation.kinds import get_kind, get_questions
from annotation.models import Study, TaskResponse
from annotation.models.assignment import join_responses
from annotation.questions.ties import allows_automatic_ties
from core.names import format_names
from dialogues.messages import list_replies, load_response
from dialogues.models import Item, Response

MODEL_NAME_PATTERN = (
    r"as an ai|an ai (?:language model|assistant)|language model|chat ?gpt|gpt-?\d\w*|openai|"
    r"claude|anthropic|gemini|llama|mistral|qwen|smollm\w*|deepseek|blenderbot|dialogpt"
)
GENERIC_SYSTEM_NAMES = {
    *("human", "ours", "base", "baseline", "model", "system", "reference"),
    *("gold", "good", "bad", "new", "old", "best"),
}
IDENTICAL_SHARE_THRESHOLD = 0.5
EXAMPLE_COUNT = 3
MAX_PART_COUNT = 60  # the answers that one task can ask for without a warning
MIN_TEAM_SIZE = 8  # below it, population verdicts lose much of their power


def list_warnings(study: Study) -> list[str]:
    if not study.systems:
        return []
    if get_kind(study.kind).has_bots:
        return [*find_question_problems(study), *find_small_team(study)]
    return [
        *find_missing_responses(study),
        *find_identical_systems(study),
        *find_merged_systems(study),
        *find_revealing_responses(study),
        *find_small_comparisons(study),
        *find_config_problems(study),
        *find_unmet_preset_requirements(study),
        *find_hidden_knowledge(study),
        *find_question_problems(study),
        *find_turn_problems(study),
        *find_small_team(study),
    ]


def find_small_team(study: Study) -> Iterator[str]:
    invited_count = study.personal_links.count()
    if study.inference == "population" and 0 < invited_count < MIN_TEAM_SIZE:
        yield (
            f"Invited annotators: {invited_count}. Verdicts are about people in general, so a team "
            f"of fewer than {MIN_TEAM_SIZE} can show only large differences. Invite more, or "
            "create the study with panel inference."
        )


def find_config_problems(study: Study) -> Iterator[str]:
    if study.stratify_column and not study.sample_size:
        yield (
            f"The study has every item, so it is not balanced over {study.stratify_column!r}. "
            "Give a sample size to draw equally many for each value."
        )
    if study.config.auto_checks and not study.attention_checks.exists():
        yield (
            "auto_checks made no attention checks: that takes responses to at least two unrelated "
            "items. Write checks instead."
        )
    if "topic B" in study.config.instructions and (
        task_count := study.tasks.filter(item__target="").count()
    ):
        yield f"The instructions mention topic B, and {task_count:,} of the tasks have none."


def find_hidden_knowledge(study: Study) -> Iterator[str]:
    """Hiding the knowledge is often intended, so the warning ends when the study opens."""
    if study.state != Study.State.DRAFT or study.config.show_knowledge:
        return
    if task_count := study.tasks.exclude(item__knowledge="").count():
        yield (
            f"Annotators will not see the knowledge of {format_count(task_count, 'task')}. If they "
            "need it to judge, choose “Show each item’s knowledge” (show_knowledge)."
        )


def find_question_problems(study: Study) -> Iterator[str]:
    questions = study.config.questions
    if questions and not any(question.required and not question.show_if for question in questions):
        yield "No question is always required, so a blank answer would complete a task."


def find_turn_problems(study: Study) -> Iterator[str]:
    questions = [question for question in study.config.questions if question.per_turn]
    if not questions:
        return
    turn_counts: dict[int, list[int]] = defaultdict(list)
    rows = TaskResponse.objects.filter(task__study=study).values_list("task", "response__messages")
    for task_id, messages in rows.iterator():
        turn_counts[task_id].append(len(list_replies(load_response("", messages))))
    if max(map(max, turn_counts.values()), default=0) <= 1:
        yield (
            "Every response is a single reply, so per_turn asks only once: "
            f"{format_names(question.key for question in questions)}. It does not ask about the "
            "context. To rate each turn of a dialogue, import the dialogue as the response."
        )
        return
    shared_keys = [question.key for question in questions if not question.per_response]
    uneven_count = sum(min(counts) < max(counts) for counts in turn_counts.values())
    if shared_keys and uneven_count:
        yield (
            f"In {uneven_count:,} of the tasks the responses have different numbers of turns. "
            f"Only the turns that all of them have are asked about: {format_names(shared_keys)}."
        )
    part_count = max(
        sum(sum(counts) if question.per_response else min(counts) for question in questions)
        for counts in turn_counts.values()
    )
    if part_count > MAX_PART_COUNT:
        yield (
            f"With per_turn, the longest task asks for {part_count:,} answers. Check that they fit "
            f"in the task timeout of {study.lease_seconds:,} seconds."
        )


def find_unmet_preset_requirements(study: Study) -> Iterator[str]:
    """A preset's requirements hold for as long as the study has its instructions."""
    for preset in get_kind(study.kind).presets.values():
        if preset.config.instructions != study.config.instructions:
            continue
        if preset.requires_knowledge and not study.config.show_knowledge:
            yield "The instructions mention the background, but show_knowledge is off."
        elif preset.requires_knowledge and (
            count := study.tasks.filter(item__knowledge="").count()
        ):
            yield (
                f"The instructions mention the background, and {count:,} of the tasks have no "
                "knowledge. Every claim in those will look unsupported."
            )
        replies = Response.objects.filter(
            pk__in=study.tasks.get_response_ids(), messages__isnull=True
        )
        if preset.requires_dialogues and (count := replies.count()):
            yield (
                f"The instructions speak of whole conversations, and {count:,} of the responses "
                "are single replies."
            )


def find_small_comparisons(study: Study) -> Iterator[str]:
    min_item_count = study.stopping_rule["least_items"] if study.stopping_rule else 0
    for comparison in study.comparisons.filter(independent_item_count__lt=min_item_count):
        yield (
            f"{comparison.system_a} vs. {comparison.system_b} cannot stop early: that takes "
            f"{min_item_count} unrelated items, and it has {comparison.independent_item_count}."
        )


def find_missing_responses(study: Study) -> Iterator[str]:
    dataset_items = Item.objects.filter_visible().filter(dataset=study.dataset_id)
    total = dataset_items.count()
    if study.requires_target and (item_count := dataset_items.filter(target="").count()):
        yield f"Items with no target (topic B) are left out: {item_count:,}."
    usable = Response.objects.filter_usable().filter(
        system__dataset=study.dataset_id, system__name__in=study.systems
    )
    for name, covered_count in usable.values_list("system__name").annotate(
        Count("item", distinct=True)
    ):
        if covered_count < total:
            yield (
                f"{name} has no response for {total - covered_count:,} of the dataset's {total:,} "
                "items, so it is not judged on those."
            )


def find_identical_systems(study: Study) -> Iterator[str]:
    tasks: QuerySet[Any] = join_responses(study.tasks.all(), 2)
    pairs = tasks.values_list(
        "position_0__response__system__name", "position_1__response__system__name"
    )
    is_tie = Q(is_automatic_tie=True)
    if not allows_automatic_ties(get_questions(study)):
        is_tie = Q(position_0__response__text=F("position_1__response__text"))
    elif not study.tasks.filter(is_tie).exists():
        return
    counts = pairs.annotate(Count("pk"), ties=Count("pk", filter=is_tie))
    for system_a, system_b, task_count, tie_count in counts:
        if tie_count >= IDENTICAL_SHARE_THRESHOLD * task_count:
            yield (
                f"{system_a} and {system_b} have the same output on {tie_count:,} of "
                f"{task_count:,} items. Is one a copy of the other?"
            )


def find_merged_systems(study: Study) -> Iterator[str]:
    """Find the systems whose text is often displayed as another's, in a list of responses."""
    if get_kind(study.kind).response_fields:  # a fixed number is always displayed
        return
    responses = TaskResponse.objects.filter(task__study=study).values_list("response__system__name")
    for name, total, count in responses.annotate(Count("pk"), Count("duplicate_of")):
        if count >= IDENTICAL_SHARE_THRESHOLD * total:
            yield (
                f"{name} has the same output as another system in {count:,} of its {total:,} "
                "tasks. Is it a copy?"
            )


def find_revealing_responses(study: Study) -> Iterator[str]:
    names = [
        re.escape(name.lower())
        for name in study.systems
        if len(name) > 2 and name.lower() not in GENERIC_SYSTEM_NAMES
    ]
    letter = rf"[^\W{UNSPACED_RANGES}]"  # no space precedes a name in a script that has none
    pattern = re.compile(f"(?<!{letter})(?:{'|'.join([MODEL_NAME_PATTERN, *names])})(?!{letter})")
    is_shown = Q(pk__in=study.tasks.get_response_ids())
    empty_counts: Counter[str] = Counter()
    matches_by_system: dict[str, dict[int, str]] = defaultdict(dict)
    for system, item, text in (
        Response.objects.filter(is_shown).values_list("system__name", "item", "text").iterator()
    ):
        if not text.strip():
            empty_counts[system] += 1
        elif match := pattern.search(text.lower()):
            matches_by_system[system][item] = match[0]

    for system, count in empty_counts.items():
        yield f"{system} has empty responses ({count:,}), which annotators will see as “(no text)”."
    for system, match_by_item in matches_by_system.items():
        # A conversation about llamas may mention llamas.
        items = Item.objects.in_bulk(match_by_item).values()
        revealing_items = [
            item
            for item in items
            if not set(split_words(match_by_item[item.pk]))
            <= set(split_words(" ".join([*item.context, item.target, item.knowledge])))
        ]
        if revealing_items:
            examples = format_names(
                f"“{match_by_item[item.pk]}” in item {item.key}"
                for item in revealing_items[:EXAMPLE_COUNT]
            )
            count = len(revealing_items)
            yield f"{system} may give itself away in {count:,} of its responses: {examples}."
