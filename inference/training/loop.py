"""The training loop. A run that is stopped and resumed ends with the same weights."""

import json
import math
import random
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate import Accelerator
from pydantic import BaseModel, Field
from safetensors.torch import load_model, save_model

from core.exceptions import UserError
from inference.architectures.base import Stage, TrainableModel
from inference.loading import select_device, supports_bfloat16

CHECKPOINT_INTERVAL_SECONDS = 300
BATCHES_PER_BUCKET = 20
MAX_CURVE_POINTS = 200
MAX_GRADIENT_NORM = 1.0
STATE_FILE = "state.json"


class StageHistory(BaseModel):
    """A stage's progress. The aliases are the keys in checkpoints and `TrainedModel.history`."""

    name: str
    step_count: int = Field(alias="steps")
    metric: str | None
    completed_steps: int = Field(default=0, alias="done")
    losses: list[list[int | float]] = []  # a step, and the mean loss since the previous point
    scores: list[float] = []  # on the development set, by epoch
    best_epoch: int | None = None

    def record_loss(self, loss: float) -> None:
        """Count a step, and average `loss` into the last of at most `MAX_CURVE_POINTS` points."""
        weight = self.completed_steps % math.ceil(self.step_count / MAX_CURVE_POINTS)
        mean_loss = (self.losses.pop()[1] * weight + loss) / (weight + 1) if weight else loss
        self.completed_steps += 1
        self.losses.append([self.completed_steps, mean_loss])


def create_history(stage: Stage) -> StageHistory:
    metric_name = stage.metric.name if stage.metric else None
    return StageHistory(name=stage.name, steps=stage.step_count, metric=metric_name)


def sample_batches(stage: Stage, epoch: int, seed: int) -> list[tuple[int, ...]]:
    """Return shuffled batches of row indices, bucketed by length to minimize padding."""
    rng = random.Random(f"{seed}:{stage.name}:{epoch}")
    order = rng.sample(range(len(stage.rows)), len(stage.rows))
    batches: list[tuple[int, ...]] = []
    for bucket in batched(order, BATCHES_PER_BUCKET * stage.batch_size, strict=False):
        indices = sorted(bucket, key=stage.lengths.__getitem__)
        batches += batched(indices, stage.batch_size, strict=False)
    return rng.sample(batches, len(batches))


@dataclass
class Trainer:
    """Runs `stages` in order, resuming from the latest checkpoint in `directory`.

    `on_step(trainer, is_checkpoint)` is called after each step. It raises to stop the run.
    """

    model: TrainableModel
    stages: list[Stage]
    directory: Path
    on_step: Callable[[Trainer, bool], None]

    def __post_init__(self) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        self.checkpoint = max(self.directory.glob("step-*"), default=None)
        if self.checkpoint:
            states = json.loads((self.checkpoint / STATE_FILE).read_text())
            self.histories = [StageHistory.model_validate(state) for state in states]
        else:
            self.histories = [create_history(stage) for stage in self.stages]
        is_mixed = self.model.settings.precision == "auto" and supports_bfloat16(select_device())
        self.precision = "bfloat16" if is_mixed else "float32"
        self.step_count = sum(history.step_count for history in self.histories)

    @property
    def completed_steps(self) -> int:
        return sum(history.completed_steps for history in self.histories)

    def serialize_history(self) -> list[dict[str, Any]]:
        return [history.model_dump(by_alias=True) for history in self.histories]

    def run(self) -> None:
        started = [index for index, history in enumerate(self.histories) if history.completed_steps]
        for index in range(max(started, default=0), len(self.stages)):
            self.train_stage(self.stages[index], self.histories[index])
        self.model.eval()

    def train_stage(self, stage: Stage, history: StageHistory) -> None:
        accelerator, seed = Accelerator(), self.model.settings.seed
        transformers.set_seed(seed)
        accelerator.prepare(self.model)
        optimizer = torch.optim.AdamW(stage.parameter_groups, weight_decay=0, fused=True)
        scheduler = transformers.get_linear_schedule_with_warmup(
            optimizer, round(stage.warmup_ratio * stage.step_count), stage.step_count
        )
        optimizer, scheduler = accelerator.prepare(optimizer, scheduler)
        if history.completed_steps:
            accelerator.load_state(str(self.checkpoint))
        parameters = [tensor for group in stage.parameter_groups for tensor in group["params"]]
        saved_at = time.monotonic()
        for epoch in range(history.completed_steps // stage.steps_per_epoch, stage.epoch_count):
            self.model.train()
            batches = sample_batches(stage, epoch, seed)
            for indices in batches[history.completed_steps % stage.steps_per_epoch :]:
                step = history.completed_steps
                with self.autocast(accelerator.device.type):
                    loss = stage.compute_loss([stage.rows[index] for index in indices], step)
                if not loss.isfinite():
                    raise UserError(f"Loss is {loss} at step {step + 1}. Lower the learning rate.")
                accelerator.backward(loss)
                accelerator.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
                optimizer.step()
                scheduler.step()
                optimizer.zero_grad()
                history.record_loss(loss.item())
                if history.completed_steps % stage.steps_per_epoch == 0:
                    self.evaluate_epoch(stage, history)
                if is_checkpoint := time.monotonic() - saved_at > CHECKPOINT_INTERVAL_SECONDS:
                    self.save_checkpoint(accelerator)
                    saved_at = time.monotonic()
                try:
                    self.on_step(self, is_checkpoint)
                except Exception:
                    self.save_checkpoint(accelerator)
                    raise
        if history.best_epoch:
            load_model(self.model, self.get_best_weights_path(history))
        accelerator.free_memory()

    def autocast(self, device_type: str) -> torch.autocast:
        """Weights, gradients and the optimizer stay in float32. Casts are not cached, since one
        that was made without gradients would be reused with them."""
        is_mixed = self.precision == "bfloat16"
        return torch.autocast(device_type, torch.bfloat16, enabled=is_mixed, cache_enabled=False)

    def get_best_weights_path(self, history: StageHistory) -> Path:
        return self.directory / f"{history.name}-{history.best_epoch}.safetensors"

    def evaluate_epoch(self, stage: Stage, history: StageHistory) -> None:
        """Score the model on the development set, and save its weights if they are the best."""
        if stage.metric:
            self.model.eval()
            history.scores.append(score := stage.metric.compute())
            if score == (max if stage.metric.is_higher_better else min)(history.scores):
                history.best_epoch = len(history.scores)
                save_model(self.model, str(self.get_best_weights_path(history)))

    def save_checkpoint(self, accelerator: Any) -> None:
        """Write a checkpoint, rename it atomically, and only then delete the older ones."""
        checkpoint = self.directory / f"step-{self.completed_steps:012}"
        if checkpoint.exists():
            return
        temporary = self.directory / "draft"
        accelerator.save_state(str(temporary))
        (temporary / STATE_FILE).write_text(json.dumps(self.serialize_history()))
        self.checkpoint = temporary.rename(checkpoint)
        best_weights = map(self.get_best_weights_path, self.histories)
        for path in set(self.directory.iterdir()) - {checkpoint, *best_weights}:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
