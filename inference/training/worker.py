"""The worker's side of a training job."""

import hashlib
import json
import shutil
import tempfile
import time
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from django.conf import settings
from django.db import Error, connection
from filelock import FileLock

from core import blobs
from core.actors import SYSTEM
from core.exceptions import UserError
from core.jobs import worker
from core.models import Blob, Job
from dialogues import graphs
from dialogues.permissions import find_dataset
from inference import loading
from inference.architectures import archive
from inference.architectures.base import TrainableModel, TrainingData
from inference.backends.registry import unload_backend
from inference.examples import Example
from inference.models import TrainedModel
from inference.trained_models import find_trained_model, unpack_archive
from inference.training.data import load_training_examples
from inference.training.loop import Trainer
from inference.training.schemas import TrainingRequest

REPORT_INTERVAL_SECONDS = 1


def train_model(job: Job) -> worker.StoreResultCallback:
    """Train, and return the function that stores the `TrainedModel`."""
    unload_backend()
    request = TrainingRequest.model_validate(job.params)
    train = load_training_examples(job.dataset, request.references)
    dev_dataset = find_dataset(request.dev, SYSTEM) if request.dev else None
    dev = load_training_examples(dev_dataset, request.references) if dev_dataset else []
    graph = graphs.find_graph(request.graph, SYSTEM) if request.graph else None
    model, base_revisions = load_initial_model(request)
    provenance = {
        "base": base_revisions,
        "references": request.references,
        "train": describe_examples(job.dataset.name, train),
        "dev": describe_examples(request.dev, dev) if dev else None,
        "graph": graphs.get_graph_provenance(graph) if graph else None,
    }
    # A checkpoint is resumed only by a run with the same settings, data and initial weights.
    key = hashlib.sha256(json.dumps([job.params, provenance], sort_keys=True).encode()).hexdigest()
    checkpoint_directory = settings.SEGUE_CHECKPOINTS / key[:32]
    stages = model.build_stages(
        TrainingData(train, dev, graphs.load_graph(graph) if graph else None)
    )
    with FileLock(checkpoint_directory.with_suffix(".lock")):
        trainer = Trainer(model, stages, checkpoint_directory, ProgressReporter(job))
        try:
            trainer.run()
        except torch.OutOfMemoryError:
            raise UserError("The GPU ran out of memory. Choose a smaller batch size.") from None
    blob, digest = pack_archive(model)
    versions = {name: version(name) for name in ("segue", "torch", "transformers")}

    environment = {"device": loading.select_device(), "precision": trainer.precision}

    def store_model() -> dict[str, Any]:
        stored = TrainedModel.objects.create(
            name=request.system,
            architecture=request.architecture,
            dataset=job.dataset,
            settings=request.settings,
            provenance=provenance | {"ran_on": versions | environment},
            history=trainer.serialize_history(),
            digest=digest,
            blob=blobs.retain_blob(blob),
        )
        job.chunks.update(size=trainer.step_count)
        connection.on_commit(lambda: shutil.rmtree(checkpoint_directory, ignore_errors=True))
        return {"history": stored.history}

    return store_model


def load_initial_model(request: TrainingRequest) -> tuple[TrainableModel, dict[str, str]]:
    """Return the model to train, and the revisions of the weights that it starts from."""
    model_settings = request.parse_settings()
    if request.start_from:
        base = find_trained_model(request.start_from, SYSTEM)
        with unpack_archive(base) as directory:
            model = archive.load_model(model_settings, directory)
        return model, {base.name: f"sha256:{base.digest}"}
    model, names = archive.create_model(model_settings), model_settings.pretrained_names
    return model, {role: loading.resolve_revision(name) for role, name in names.items()}


def pack_archive(model: TrainableModel) -> tuple[Blob, str]:
    """Store `model` as a zip file in a blob. Also return the digest of its members."""
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile() as file:
        archive.save_model(model, Path(directory))
        paths = sorted(path for path in Path(directory).rglob("*") if path.is_file())
        with zipfile.ZipFile(file, "w") as zip_file:
            for path in paths:
                zip_file.write(path, path.relative_to(directory))
        return blobs.create_blob(file), loading.hash_files(paths)


def describe_examples(dataset_name: str, examples: list[Example]) -> dict[str, Any]:
    digest = hashlib.sha256()
    for example in examples:
        inputs = [example.context, example.target, example.knowledge, example.candidates]
        digest.update(json.dumps([*inputs, example.turn_number, example.references]).encode())
    counts = {"items": len(examples), "responses": sum(len(e.references) for e in examples)}
    return {"dataset": dataset_name, **counts, "sha256": digest.hexdigest()}


class ProgressReporter:
    """Writes a trainer's progress to the database, where pages and commands read it."""

    def __init__(self, job: Job) -> None:
        self.job, self.reported_at = job, 0.0
        self.stage_starts: dict[str, tuple[int, float]] = {}  # each stage has its own step time

    def __call__(self, trainer: Trainer, is_checkpoint: bool) -> None:
        now, step = time.monotonic(), trainer.completed_steps
        stage_name = [history.name for history in trainer.histories if history.completed_steps][-1]
        first_step, started_at = self.stage_starts.setdefault(stage_name, (step, now))
        if not is_checkpoint and now - self.reported_at < REPORT_INTERVAL_SECONDS:
            return
        self.reported_at = now
        step_time = (now - started_at) / max(step - first_step, 1)
        fields: dict[str, Any] = {"seconds_left": step_time * (trainer.step_count - step) or None}
        if is_checkpoint:  # a run survives any number of worker failures if each makes progress
            fields["attempts"] = 1
        result = {"history": trainer.serialize_history()}
        try:
            worker.report_progress(self.job, step, trainer.step_count, result, **fields)
        except Error:  # training needs no database until it ends
            connection.close()
