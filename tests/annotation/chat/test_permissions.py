"""An administrator's `generate` run does not lend its endpoint to editors."""

import pytest

from annotation.models import Study
from core.models import Grant, Role
from dialogues.models import System
from tests.support.chats import create_bot
from tests.support.researchers import Researcher

ENDPOINT = "https://models.example/v1"


@pytest.fixture
def editor(dataset):
    editor = Researcher("editor")
    Grant.objects.create(user=editor.user, dataset=dataset, role=Role.EDITOR)
    provenance = {"recipe": {"model": "m", "endpoint": ENDPOINT}}
    dataset.systems.create(name="generated", source=System.Source.MODEL, provenance=provenance)
    return editor


def test_editor_cannot_chat_with_a_generated_systems_endpoint(editor, dataset):
    body = {"name": "own", "dataset": "data", "kind": "chat"}
    errors = [editor.call_api("post", "studies/", 400, **body)]
    create_bot(dataset, "added", endpoint=ENDPOINT)
    editor.call_api("post", "studies/", **body)
    errors += [
        editor.call_api("post", "studies/own/extend/", 400, systems=["generated"]),
        editor.call_api("patch", "studies/own/", 400, systems=["generated"]),
        editor.call_api("post", "datasets/data/bots/generated/messages/", 400, content="Hi"),
    ]
    assert all("administrator" in error["detail"] for error in errors)


def test_editor_can_edit_a_study_that_an_administrator_created(editor, admin):
    admin.call_api("post", "studies/", name="shared", dataset="data", kind="chat")
    Grant.objects.create(user=editor.user, study=Study.objects.get(), role=Role.EDITOR)
    editor.call_api("patch", "studies/shared/", per_item=2)
    editor.call_api("post", "studies/", 400, name="copy", like="shared")
