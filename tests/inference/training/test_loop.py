"""The training loop: checkpoints and epoch selection."""

import pytest
import torch

from inference.architectures.base import DevMetric
from inference.architectures.settings import ARCHITECTURES
from inference.training.loop import Trainer
from tests.support.tiny_models import build_tiny_model, train_tiny_model


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_resumed_run_has_identical_weights(make_tiny_settings, architecture, tmp_path):
    options = {"epochs": 3, "batch_size": 2, "has_dev": True}
    options |= {"selector_epochs": 3} if architecture == "c2t2" else {}
    expected = train_tiny_model(make_tiny_settings, architecture, tmp_path / "expected", **options)
    steps = []

    def interrupt_training(trainer, is_checkpoint):
        steps.append(trainer.completed_steps)
        if trainer.completed_steps in (1, 3, 4, expected.step_count - 1):
            raise InterruptedError

    def resume_training():
        directory = tmp_path / "resumed"
        return train_tiny_model(
            make_tiny_settings, architecture, directory, interrupt_training, **options
        )

    for _ in range(4):
        with pytest.raises(InterruptedError):
            resume_training()
    resumed = resume_training()
    assert steps == list(range(1, expected.step_count + 1))
    assert resumed.serialize_history() == expected.serialize_history()
    torch.testing.assert_close(
        resumed.model.state_dict(), expected.model.state_dict(), atol=0, rtol=0
    )


def test_best_epoch_is_restored(make_tiny_settings, tmp_path):
    model, [stage] = build_tiny_model(make_tiny_settings, "gpt2")
    head, epoch_weights = model.writer.model.lm_head, []

    def compute_score():
        epoch_weights.append(head.weight.clone())
        return [1, 3, 2][len(epoch_weights) - 1]

    stage.metric = DevMetric("fake", compute_score)
    Trainer(model, [stage], tmp_path, lambda *_: None).run()
    assert [torch.equal(head.weight, weights) for weights in epoch_weights] == [False, True, False]


def test_history_keeps_stored_keys(make_tiny_settings, tmp_path):
    [history] = train_tiny_model(make_tiny_settings, "gpt2", tmp_path, epochs=1).serialize_history()
    assert list(history) == ["name", "steps", "metric", "done", "losses", "scores", "best_epoch"]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_mixed_precision_keeps_loss_and_float32_weights(
    make_tiny_settings, architecture, tmp_path, monkeypatch
):
    def train_model(name):
        trainer = train_tiny_model(make_tiny_settings, architecture, tmp_path / name, epochs=1)
        return trainer, trainer.histories[-1].losses[0][1]

    monkeypatch.setattr("inference.training.loop.supports_bfloat16", lambda device: False)
    _, expected_loss = train_model("float32")
    monkeypatch.setattr("inference.training.loop.supports_bfloat16", lambda device: True)
    trainer, loss = train_model("bfloat16")
    assert loss != expected_loss and loss == pytest.approx(expected_loss, rel=0.02)
    assert {tensor.dtype for tensor in trainer.model.parameters()} == {torch.float32}
