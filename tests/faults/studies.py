"""A study of any registered kind that asks every question type that it can, and random answers.

Each answer comes with the values that must be stored, which are computed without Segue's code.
"""

import json

from annotation.chat import replies
from annotation.kinds import get_kind
from core.actors import SYSTEM
from dialogues.files import InputFile
from dialogues.imports import ImportOptions, import_files
from dialogues.models import Dataset
from inference.chat.bots import NewBot, add_bot
from tests.support import samples
from tests.support.answers import make_question
from tests.support.chats import ChatRater

SYSTEMS, BOT = ["good", "poor", "other"], "bot"
TURN_MARKER = "😀"  # starts each assistant turn
SETTINGS_BY_TYPE = {
    "choice": {"choices": "yes no"},
    "multi_choice": {"choices": "rude vague long"},
    "slider": {"min": -1, "max": 1, "step": 0.25},
    "text": {},
    "spans": {"choices": "wrong odd"},
    "preference": {},
    "ranking": {},
    "best_worst": {},
}
QUESTIONNAIRE = [
    make_question(name, name, **SETTINGS_BY_TYPE[name])
    for name in ("choice", "multi_choice", "slider", "text")
]
CHAT_SETTINGS = {"min_turns": 1, "min_reply_seconds": 0, "max_messages_per_minute": 10_000}


def create_dialogues(item_count, name="dialogues", actor=SYSTEM, **bot_recipe):
    """Each response has two assistant turns, which name its system."""

    def make_messages(item, system):
        replies = [f"{TURN_MARKER} <{system}> reply {item}.{turn}" for turn in range(2)]
        turns = ("assistant", replies[0]), ("user", "Go on."), ("assistant", replies[1])
        return [{"role": role, "content": content} for role, content in turns]

    records = [
        {"id": f"i{item}", "context": f"Topic {item}", "target": "Cats"}
        | {system: make_messages(item, system) for system in SYSTEMS}
        for item in range(item_count)
    ]
    file = InputFile("dialogues.jsonl", "\n".join(map(json.dumps, records)).encode())
    import_files([file], ImportOptions(name=name, systems=SYSTEMS), actor)
    dataset = Dataset.objects.get(name=name)
    add_bot(dataset, NewBot(name=BOT, **bot_recipe or {"model": "scripted:good"}), actor)
    return dataset


def list_questions(kind_name):
    """Raises `KeyError` for a registered type that `SETTINGS_BY_TYPE` lacks."""
    kind = get_kind(kind_name)
    if not any(preset.config.questions for preset in kind.presets.values()):
        return []
    has_sides = len(kind.response_fields) > 1
    questions = [
        make_question(name, name, **SETTINGS_BY_TYPE[name])
        | {"per_response": has_sides and question_type.scope == "response"}
        for name, question_type in kind.get_question_types().items()
    ]
    return [
        *questions,
        make_question("turns", "choice", "yes no", per_turn=True, per_response=has_sides),
        make_question("conditional", "text", show_if={"choice": ["yes"]}),
        make_question("optional", "choice", "yes no", required=False, allow_na=True),
    ]


def build_config(kind_name):
    config = {"questions": list_questions(kind_name), "questionnaire": QUESTIONNAIRE}
    return config | (CHAT_SETTINGS if get_kind(kind_name).has_bots else {})


def create_study(dataset, kind_name, **options):
    """The study is named after its kind."""
    kind = get_kind(kind_name)
    systems = [BOT] if kind.has_bots else SYSTEMS[: kind.response_count]
    options = {"name": kind_name, "systems": systems, "config": build_config(kind_name)} | options
    return samples.create_sample_study(dataset, kind_name, **{"per_item": 2} | options)


def get_display_indexes(texts):
    """Return the display index of each response, in stored order."""
    displayed = [[f"<{system}>" in text for system in SYSTEMS] for text in texts]
    return sorted(range(len(texts)), key=displayed.__getitem__, reverse=True)


def draw_value(question, texts, rng):
    """Return a value about `texts` as it is sent, and as it must be stored."""
    choices = [choice["value"] for choice in question["choices"]]
    indexes = get_display_indexes(texts)
    match question["type"]:
        case "choice":
            value = rng.choice(choices + ["na", None] * question.get("allow_na", False))
        case "multi_choice":
            value = [choice for choice in choices if rng.random() < 0.5]
        case "slider":
            value = rng.randint(-4, 4) / 4
        case "text":
            value = f"=两个 'text'\n{rng.random()}"
        case "spans":
            start = texts[0].index(TURN_MARKER)
            ends = sorted(rng.sample(range(start + 1, start + 6), rng.randrange(3)))
            value = [{"start": start, "end": end, "category": rng.choice(choices)} for end in ends]
        case "preference":
            index = rng.randrange(2)
            return ["left", "right"][index], "ab"[indexes.index(index)]
        case "ranking":
            ranks = rng.sample(range(1, len(texts) + 1), len(texts))
            return ranks, [ranks[index] for index in indexes]
        case "best_worst":
            best, worst = rng.sample(indexes, 2)
            labels = [{best: "best", worst: "worst"}.get(index, "middle") for index in indexes]
            return {"best": best, "worst": worst}, labels
    return value, value


def draw_turns(question, texts, rng):
    if not question.get("per_turn"):
        return draw_value(question, texts, rng)
    values = [draw_value(question, texts, rng) for _ in range(texts[0].count(TURN_MARKER))]
    return [sent for sent, _ in values], [stored for _, stored in values]


def draw_values(questions, rng, texts=(), fields=()):
    """Return the answer to send, and the values that must be stored."""
    sent, stored = {}, {}
    for question in questions:
        if question.get("per_response"):
            sides = [draw_turns(question, [text], rng) for text in texts]
            value = {field: side for field, (side, _) in zip(fields, sides, strict=True)}
            label = [sides[index][1] for index in get_display_indexes(texts)]
        else:
            value, label = draw_turns(question, texts, rng)
        sent[question["key"]] = value
        conditions = question.get("show_if", {}).items()
        if label is not None and all(sent[key] in accepted for key, accepted in conditions):
            stored[question["key"]] = label
    return sent, stored


def draw_answer(task, rng):
    """Like `draw_values`. A chat's `task` needs the text of its conversation as `response`."""
    if not (questions := list_questions(task["kind"])):
        values = {"text": f"That reminds me of {rng.random()}.", "topics": ["one", "两个"]}
        return values, values
    fields = get_kind(task["kind"]).response_fields
    texts = [task[field] for field in fields] or task["responses"]
    return draw_values(questions, rng, texts, fields)


class StudyRater(ChatRater):
    """An annotator, in this process, of a study from `create_study`."""

    def __init__(self, study, rng):
        super().__init__(study.link)
        self.rng = rng
        if self.last_reply["state"] == "questionnaire":
            sent, _ = draw_values(QUESTIONNAIRE, rng)
            assert self.post("tasks/questionnaire", answer=sent).status_code == 200

    def prepare_answer(self):
        """Return a valid answer to the held task. In a chat, exchange a message first."""
        if get_kind(self.task["kind"]).has_bots:
            assert self.send_message().status_code == 200
            store_replies()
            self.task["response"] = self.read_messages()["response"]["text"]
        return draw_answer(self.task, self.rng)[0]

    def answer_randomly(self, limit):
        return self.answer_tasks(lambda _: self.prepare_answer(), limit)


def store_replies():
    """Act as the chat worker."""
    for claim in replies.claim_replies(100):
        replies.store_reply(claim, f"{TURN_MARKER} Reply {claim.turn_id}")
