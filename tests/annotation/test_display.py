"""What annotators and researchers are sent about a study's dialogues."""

import json
from contextlib import contextmanager

import pytest
from django.db import transaction
from django.test import Client

from annotation.assignment import check_pool, content
from annotation.models import Lease, Study
from annotation.participants.retraction import erase_responses
from annotation.studies.extension import ExtensionOptions, extend_study
from annotation.studies.updates import StudyChanges, update_study
from core.actors import SYSTEM
from core.db import transactions
from core.exceptions import ConflictError, UserError
from dialogues.messages import Message, dump_response
from dialogues.models import Response
from tests.support.raters import Rater
from tests.support.samples import create_sample_study

CONTINUATION = [
    {"role": "assistant", "content": "A **smooth** start"},
    {"role": "user", "content": "Go on"},
    {"role": "assistant", "content": "The end"},
]
EXERCISE = {
    "context": ["Welcome.\nAsk away.", "Why?", "Hello?"],
    "roles": ["assistant", "user", "user"],
    "system_prompt": "Be brief.",
    "responses": [CONTINUATION, "No."],
    "right": {"naturalness": "a"},
}


@pytest.fixture
def chat_dataset(dataset):
    """Every item has a system prompt, and every response is a continuation."""
    dataset.items.update(system_prompt="Speak like a pirate.", roles=["user"])
    for response in Response.objects.select_related("item"):
        response.text, response.messages = dump_response(
            (
                Message("system", "You are Parrot-7B."),
                Message("assistant", f"**{response.text}**"),
                Message("user", f"More on {response.item.key}?"),
                Message("assistant", response.text),
            )
        )
        response.save()
    return dataset


def change_config(study, **config):
    return update_study(study, StudyChanges(config=config), SYSTEM)


def test_short_plain_task_keeps_released_fields(dataset):
    task = Rater(create_sample_study(dataset).link).task
    assert (task["roles"], task["layout"], task["system_prompt"]) == (["user"], "short", None)
    assert task["html"]["left"] == f'<p class="plain-text" dir="auto">{task["left"]}</p>'


def test_one_markdown_response_sets_format_of_every_task(dataset):
    Response.objects.filter(pk=Response.objects.last().pk).update(text="a **bold** reply")
    tasks = Rater(create_sample_study(dataset).link).answer_tasks()
    assert all(
        'class="prose"' in task["html"][side] for task in tasks for side in ("left", "right")
    )
    assert create_sample_study(dataset, "rating", "good", systems=["good"]).text_format == "plain"


def test_format_follows_exercises_until_first_answer(dataset):
    study = create_sample_study(dataset)
    change_config(study, checks=[EXERCISE])
    assert study.text_format == "markdown"
    change_config(study, checks=[])
    assert study.text_format == "plain"
    Rater(study.link).submit_answer()
    change_config(study, checks=[EXERCISE])
    assert Study.objects.get().text_format == "plain"
    with pytest.raises(ConflictError, match="text_format"):
        change_config(study, text_format="markdown")


def test_format_follows_extension_until_first_answer(dataset):
    Response.objects.filter(system__name="poor").update(text="a **bold** reply")
    draft, judged = (
        create_sample_study(dataset, "rating", name, systems=["good"]) for name in ("a", "b")
    )
    Rater(judged.link).submit_answer()
    for study in (draft, judged):
        extend_study(study, ExtensionOptions(systems=["poor"]), SYSTEM)
    assert (draft.text_format, judged.text_format) == ("markdown", "plain")


def test_task_displayed_in_previous_format_cannot_be_answered(dataset):
    study = create_sample_study(dataset)
    rater = Rater(study.link)
    change_config(study, checks=[EXERCISE])
    rater.submit_answer()
    assert not study.answers.exists()
    assert 'class="prose"' in rater.fetch_task()["html"]["left"]


def test_released_study_stays_plain_after_edit(chat_dataset, admin):
    study = create_sample_study(chat_dataset, config={"instructions": "Read **this**."})
    assert "<strong>this</strong>" in Client().get(study.link).text
    del study.config_data["text_format"]
    study.instructions_format, study.detected_text_format = "plain", "plain"
    study.save()
    assert admin.submit_form("/studies/trial/wording/", title="New").status_code == 302
    assert "Read **this**." in Client().get(study.link).text
    assert "<strong>" not in Rater(study.link).task["html"]["left"]


def test_system_prompt_is_sent_only_if_enabled(chat_dataset, admin):
    study = create_sample_study(chat_dataset)
    assert "pirate" not in json.dumps(Rater(study.link).last_reply)
    assert admin.post("/studies/trial/try/join/").json()["task"]["system_prompt"] is None
    admin.submit_form("/studies/trial/wording/", show_system_prompt="on")
    task = Rater(study.link).task
    assert task["system_prompt"] == "Speak like a pirate."
    assert "Parrot" not in json.dumps(task)
    assert [message["role"] for message in task["messages"]["left"]] == [
        "assistant",
        "user",
        "assistant",
    ]


@pytest.mark.parametrize("kind", ["pairwise", "rating", "strategy", "transition"])
def test_item_without_turns_can_be_answered(dataset, kind, admin):
    dataset.items.update(context=[])
    rater = Rater(create_sample_study(dataset, kind).link)
    assert rater.task["context"] == rater.task["roles"] == []
    assert rater.submit_answer().status_code == 200
    assert admin.get(f"/studies/trial/annotators/{rater.pseudonym}/").status_code == 200
    assert admin.get("/datasets/data/").status_code == 200


def test_rendering_is_outside_study_lock(chat_dataset, monkeypatch):
    study = create_sample_study(chat_dataset)
    events, render_response = [], content.render_response
    open_transaction = transactions.open_write_transaction

    @contextmanager
    def record_lock():
        with open_transaction():
            events.append("lock")
            yield
        events.append("unlock")

    def record_rendering(*arguments):
        events.append("render")
        return render_response(*arguments)

    rater = Rater(study.link)
    monkeypatch.setattr(transactions, "open_write_transaction", record_lock)
    monkeypatch.setattr(content, "render_response", record_rendering)
    rater.submit_answer()
    assert events == ["lock", "unlock", "render", "render"]


def test_generated_check_looks_like_a_task(chat_dataset):
    config = {"auto_checks": "appropriateness", "check_every": 2, "show_system_prompt": True}
    study = create_sample_study(chat_dataset, config=config)
    tasks = Rater(study.link).answer_tasks()
    assert len(tasks) > study.task_count
    for task in tasks:
        assert task.keys() == tasks[0].keys() and task["system_prompt"]
        assert task["messages"]["left"][1] == task["messages"]["right"][1]
    related, unrelated = content.get_content(check_pool.get_check(study, 0, [])).responses
    assert related.split()[-1] != unrelated.split()[-1]


def test_erased_text_is_removed_from_messages_of_a_check(chat_dataset):
    written_responses = Response.objects.filter(system__name="poor")
    written_responses.update(text="My own words", messages=None)
    study = create_sample_study(chat_dataset, config={"auto_checks": "appropriateness"})
    study.attention_checks.all().delete()
    related = Response.objects.filter(system__name="good").first()
    study.attention_checks.create(
        related_response=related, unrelated_response=written_responses.last()
    )
    Rater(study.link).answer_tasks()
    exercises = Lease.objects.filter(task=None).values_list("exercise", flat=True)
    assert "My own words" in json.dumps(list(exercises.all()))
    with transaction.atomic():
        erase_responses(written_responses)
    assert "My own words" not in json.dumps(list(exercises.all()))


def test_practice_task_has_roles_and_messages(dataset, admin):
    study = create_sample_study(dataset, config={"practice": [EXERCISE]})
    task = Rater(study.link).task
    assert (task["roles"], task["messages"]) == (EXERCISE["roles"], {"left": CONTINUATION})
    assert "<strong>smooth</strong>" in task["html"]["left"]
    assert "User: Go on" in admin.export_archive("trial")["instructions.md"]


def test_editor_keeps_roles_and_messages(dataset, admin):
    expected = create_sample_study(dataset, config={"practice": [EXERCISE]}).config.practice[0]
    admin.submit_form("/studies/trial/checks/", **{"practice-0-feedback": "Well done."})
    [exercise] = Study.objects.get().config.practice
    assert exercise == expected.model_copy(update={"feedback": "Well done."})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"roles": ["user"]}, "practice task 1: roles has 1 value"),
        ({"responses": [[{"role": "bot", "content": "a"}], "b"]}, "response 1.*role: must be"),
    ],
)
def test_invalid_exercise_names_cause(dataset, changes, message):
    with pytest.raises(UserError, match=message):
        create_sample_study(dataset, config={"practice": [EXERCISE | changes]})


def test_researcher_pages_render_study_format(chat_dataset, admin):
    study = create_sample_study(chat_dataset, "strategy", sample=1)
    for label in ("bridging", "off_topic"):
        rater = Rater(study.link)
        rater.answer_tasks(lambda task, label=label: {"strategy": label})
    for path in ("disagreements", f"annotators/{rater.pseudonym}", "report"):
        page = admin.read_page(f"/studies/trial/{path}/")
        assert "<strong>a " in page and "pirate" not in page and "Parrot" not in page, path
    page = admin.read_page("/datasets/data/")
    assert "<strong>a smooth" in page and "pirate" in page
