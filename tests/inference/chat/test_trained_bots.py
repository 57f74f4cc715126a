"""Trained models as bots, through the real dispatcher and model threads."""

import io

import pytest

from core.actors import SYSTEM
from dialogues.graphs import import_graph
from tests.inference.chat.support import create_bot_study, start_chat, wait_for_reply
from tests.inference.training.test_jobs import import_turns, request_training
from tests.support import samples
from tests.support.tiny_models import EDGES, create_examples


@pytest.mark.one_database
@pytest.mark.django_db(transaction=True)  # the model's thread reads its weights from the database
@pytest.mark.parametrize("architecture", ["gpt2", "multigen", "c2t2"])
def test_trained_model_replies_in_chat(dispatcher, make_tiny_settings, architecture):
    dataset = import_turns(
        {"context": example.context, "target": example.target, "human": example.references[0]}
        | {"knowledge": example.knowledge, "candidates": example.candidates}
        for example in create_examples(architecture)
    )
    fields = {}
    if architecture == "multigen":
        fields["graph"] = import_graph("edges.csv", io.BytesIO(samples.to_csv(EDGES)), SYSTEM).name
    settings = make_tiny_settings(architecture, epochs=30)
    samples.run_job(request_training(dataset, architecture, "tuned", settings, **fields))
    rater = start_chat(create_bot_study(dataset, "bot", model="trained:tuned"), "I keep bees")
    assert wait_for_reply(dispatcher, rater)
    rater.send_message("I have a dog " * 40)  # longer than the model's context window
    assert wait_for_reply(dispatcher, rater)
