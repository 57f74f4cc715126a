"""Finding, unpacking and deleting trained models."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import transaction
from django.db.models import Q, QuerySet

from annotation.models import Study, Task
from core import blobs
from core.actors import Actor
from core.exceptions import ConflictError
from core.models import Job, Role
from core.names import find_by_name
from core.permissions import require_role
from dialogues.permissions import get_datasets
from inference.models import TrainedModel

TRAINED_PREFIX = "trained:"  # marks a model name as that of a `TrainedModel`


def get_trained_models(actor: Actor) -> QuerySet[TrainedModel]:
    models = TrainedModel.objects.select_related("dataset").defer("history").order_by("name")
    return models.filter(dataset__in=get_datasets(actor))


def find_trained_model(name: str, actor: Actor) -> TrainedModel:
    """`name` may start with `TRAINED_PREFIX`. Raise `UserError` unless `actor` can view it."""
    models = get_trained_models(actor)
    return find_by_name("trained model", models, name.removeprefix(TRAINED_PREFIX))


@contextmanager
def unpack_archive(model: TrainedModel) -> Iterator[Path]:
    """Yield a temporary directory that holds the files of `model.blob`."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        with blobs.open_blob(model.blob) as file, zipfile.ZipFile(file) as archive:
            archive.extractall(directory)
        yield Path(directory)


@transaction.atomic
def delete_trained_model(model: TrainedModel, actor: Actor) -> None:
    """Delete `model` and its weights. The responses that it generated are kept."""
    require_role(actor, model.dataset, Role.OWNER)
    in_use = Q(params__recipe__model=TRAINED_PREFIX + model.name) | Q(params__start_from=model.name)
    if Job.objects.filter(in_use, state=Job.State.RUNNING).exists():
        raise ConflictError(f"A running job uses the model {model.name!r}.")
    name = TRAINED_PREFIX + model.name
    is_bot_model = Q(bot__bot__model=name) | Q(bot__provenance__recipe__model=name)
    if Task.objects.filter(is_bot_model).exclude(study__state=Study.State.CLOSED).exists():
        raise ConflictError(f"A chat study uses the model {model.name!r}. Close that study first.")
    model.delete()
    blobs.release_blob(model.blob)
