"""Starting and authorizing a training job. `SEGUE_JOB_HANDLERS` names this module."""

import hashlib
from typing import Any

from core.actors import Actor
from core.exceptions import ConflictError, UserError
from core.jobs import queue
from core.models import Job, Role
from core.names import check_name, find_by_name
from core.permissions import require_role
from core.validation import validate_model
from dialogues import graphs
from dialogues.models import Dataset
from dialogues.permissions import get_datasets
from dialogues.provenance import is_path
from inference.architectures.settings import ARCHITECTURES
from inference.extras import import_torch_module
from inference.models import TrainedModel
from inference.sources import authorize_model_names
from inference.trained_models import find_trained_model
from inference.training.data import check_required_fields, get_references
from inference.training.schemas import TrainingRequest

TRAINING_HANDLER = "training"  # a key of SEGUE_JOB_HANDLERS
INHERITED_SETTINGS = ("decoder", "encoder", "without")  # they determine the shape of the weights


def start_training(dataset: Dataset, request: TrainingRequest, actor: Actor) -> Job:
    """Start the job, or return the running job that has the same dataset and parameters."""
    require_role(actor, dataset, Role.EDITOR)
    name = request.system
    check_name("trained model", name)
    if TrainedModel.objects.filter(name=name).exists():
        raise ConflictError(f"There is already a trained model {name!r}. Choose another name.")
    request = request.model_copy(update={"settings": resolve_settings(request, actor)})
    authorize_training(actor, request)
    check_dataset(dataset, request)
    if request.dev:
        check_dataset(find_by_name("dataset", get_datasets(actor), request.dev), request)
    if request.architecture != "multigen" and request.graph:
        raise UserError(f"{request.architecture} uses no graph.")
    if request.architecture == "multigen" and not (request.graph or request.start_from):
        raise UserError("multigen needs a knowledge graph, such as ConceptNet: give --graph.")
    job = queue.start_job(
        dataset,
        title=f"Training {name}",
        handler=TRAINING_HANDLER,
        queue=queue.GPU_QUEUE,
        resource_key=f"train:{hashlib.sha256(name.encode()).hexdigest()}",
        params=request.model_dump(),
        payloads=[["all"]],
        unit="step",
    )
    running = TrainingRequest.model_validate(job.params)
    # A job that an earlier release started lacks the settings that were added since.
    running = running.model_copy(update={"settings": running.parse_settings().model_dump()})
    if (job.dataset_id, running) != (dataset.pk, request):
        raise ConflictError(f"Another {name!r} is being trained. Choose another name.")
    return job


def check_dataset(dataset: Dataset, request: TrainingRequest) -> None:
    check_required_fields(request.architecture, dataset)
    if not get_references(dataset, request.references).exists():
        raise UserError(f"The system {request.references!r} has no responses in {dataset.name}.")


def resolve_settings(request: TrainingRequest, actor: Actor) -> dict[str, Any]:
    """Return every setting: the requested, those inherited from `start_from`, and defaults."""
    inherited = {}
    if request.start_from:
        base = find_trained_model(request.start_from, actor)
        if base.architecture != request.architecture:
            raise UserError(f"{base.name} is a {base.architecture} model.")
        inherited = {key: base.settings[key] for key in INHERITED_SETTINGS if key in base.settings}
    settings = validate_model(ARCHITECTURES[request.architecture], inherited | request.settings)
    if changed := [key for key, value in inherited.items() if getattr(settings, key) != value]:
        raise UserError(f"A run with start_from cannot change: {', '.join(changed)}.")
    return settings.model_dump()


def authorize_training(actor: Actor, request: TrainingRequest) -> None:
    """The worker reads every input as the system actor, so `actor` needs access to each."""
    authorize_model_names(actor, request.get_pretrained_names())
    if request.start_from:
        find_trained_model(request.start_from, actor)
    if request.dev:
        find_by_name("dataset", get_datasets(actor), request.dev)
    if request.graph:
        graphs.find_graph(request.graph, actor)


def authorize_job(job: Job, actor: Actor) -> None:
    authorize_training(actor, TrainingRequest.model_validate(job.params))


def get_values_to_redact(job: Job) -> list[str]:
    return list(filter(is_path, TrainingRequest.model_validate(job.params).get_pretrained_names()))


def run_training_job(job: Job, _: list[Any]) -> Any:
    """The web process imports this module, so the import of torch is deferred."""
    return import_torch_module("inference.training.worker").train_model(job)
