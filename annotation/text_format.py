"""Resolving `text_format = "auto"` to one format for a whole study."""

from collections.abc import Iterator

from annotation import lifecycle
from annotation.assignment import content, slots
from annotation.kinds import get_kind
from annotation.models import Study
from dialogues.markup.formats import detect_text_format
from dialogues.messages import get_turns, load_response
from dialogues.models import Item, Response


def resolve_text_format(study: Study) -> None:
    """Set `study.detected_text_format` from its tasks and exercises, unless it has an answer.

    Call it outside the study lock, whenever the study's tasks or config have been written.
    """
    if study.config.text_format != "auto" or lifecycle.has_answers(study):
        return
    # A bot's replies are not known yet, and most models write Markdown.
    has_bots = get_kind(study.kind).has_bots
    text_format = "markdown" if has_bots else detect_text_format(iterate_texts(study))
    with slots.lock_study(study.pk) as locked:
        if not lifecycle.has_answers(locked):
            if locked.detected_text_format != text_format:
                slots.retire_leases(locked)
            study.detected_text_format = text_format
            study.save(update_fields=["detected_text_format"])


def iterate_texts(study: Study) -> Iterator[str]:
    for exercise in (*study.config.practice, *study.config.checks):
        texts = content.get_content(exercise)
        yield from texts.context
        for response in texts.response_contents:
            yield from (turn.content for turn in get_turns(response))
    responses = Response.objects.filter(pk__in=study.tasks.get_response_ids())
    for text, messages in responses.values_list("text", "messages").iterator():
        if messages:
            yield from (turn.content for turn in get_turns(load_response(text, messages)))
        else:
            yield text
    items = Item.objects.filter(pk__in=study.tasks.values("item"))
    for context in items.values_list("context", flat=True).iterator():
        yield from context
