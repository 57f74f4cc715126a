"""Studies that combine question types with modifiers, and a simulated annotator for any of them."""

import json

from annotation.kinds import get_kind, get_questions
from core.actors import SYSTEM
from dialogues.files import InputFile
from dialogues.imports import ImportOptions, import_files
from dialogues.models import Dataset
from tests.support.answers import make_question

SYSTEMS = ["s_a", "s&b", "c", "d"]
TEXTS = ["=1+1", "-2", "50% & $5 #_", "两个 😀", "line\nbreak", '["x"]', "'quoted", "3.0", "null"]
TASK_TYPES = {
    "scale": {"type": "choice", "choices": "-1 0 1"},
    "category": {"type": "choice", "choices": "yes no"},
    "checklist": {"type": "multi_choice", "choices": "-1 rude 2"},
    "slider": {"type": "slider", "min": -1, "max": 1, "step": 0.25},
    "text": {"type": "text"},
}
SPAN_TYPES = {"spans": {"type": "spans", "choices": "wrong -1"}}
PAIR_TYPES = {f"points{points}": {"type": "preference", "points": points} for points in (2, 3, 7)}
LIST_TYPES = {name: {"type": name} for name in ("ranking", "best_worst")}


def list_questions(kind, **modifiers):
    """Return a question of each type that `kind` can ask with `modifiers`."""
    if modifiers.get("per_response") or kind in ("rating", "strategy"):
        types = TASK_TYPES | SPAN_TYPES
    else:
        types = TASK_TYPES | (PAIR_TYPES if kind == "pairwise" else LIST_TYPES)
    suffix = "".join(f"_{name}" for name in modifiers)
    return [make_question(key + suffix, **fields, **modifiers) for key, fields in types.items()]


def create_dialogues(item_count=4, name="chats"):
    """Responses have 1 to 3 turns. All are identical in item 0, and two are in item 1."""

    def make_messages(item, system):
        variant = 0 if item == 0 or (item == 1 and system < 2) else system
        roles = ["assistant", "user"] * (1 + (item + variant) % 3)
        return [
            {"role": role, "content": f"😀 **{role}** {item}.{variant}.{index} text"}
            for index, role in enumerate(roles[:-1])
        ]

    records = [
        {"id": item, "context": f"Topic {item}", "target": "Cats", "group": f"g{item % 2}"}
        | {name: make_messages(item, system) for system, name in enumerate(SYSTEMS)}
        for item in range(item_count)
    ]
    file = InputFile("chats.jsonl", "\n".join(map(json.dumps, records)).encode())
    import_files([file], ImportOptions(name=name, systems=SYSTEMS), SYSTEM)
    return Dataset.objects.get(name=name)


def draw_value(question, text, response_count, rng):
    if question.config.allow_na and rng.random() < 0.2:
        return "na"
    if not question.config.required and rng.random() < 0.2:
        return None
    match question.name:
        case "multi_choice":
            return rng.sample(question.values, rng.randrange(3))
        case "slider":
            return float(rng.choice(question.scale))
        case "text":
            return rng.choice(TEXTS)
        case "spans":
            start = max(0, text.find("😀"))
            ends = rng.sample(range(start + 1, start + 9), rng.randrange(3))
            return [
                {"start": start, "end": end, "category": rng.choice(question.labels)}
                for end in ends
            ]
        case "ranking":
            return [rng.randint(1, 3) for _ in range(response_count)]
        case "best_worst":
            return dict(zip(("best", "worst"), rng.sample(range(response_count), 2), strict=True))
    return rng.choice(question.values)


def draw_answer(study, task, rng):
    """Return a random valid answer to `task`, from the annotator API."""
    fields = get_kind(study.kind).response_fields
    texts = [task[field] for field in fields] or task["responses"]

    def draw_turns(question, subjects):
        if not question.config.per_turn:
            return draw_value(question, subjects[0], len(texts), rng)
        turn_count = min(text.count("**assistant**") or 1 for text in subjects)
        return [draw_value(question, "", len(texts), rng) for _ in range(turn_count)]

    return {
        question.key: (
            {field: draw_turns(question, [task[field]]) for field in fields}
            if question.config.per_response
            else draw_turns(question, texts)
        )
        for question in get_questions(study)
    }
