"""Starting a judging job, and the worker's side of it. `SEGUE_JOB_HANDLERS` names this module."""

from collections.abc import Sequence
from importlib.metadata import version
from itertools import batched
from typing import Any

from django.http import Http404

from analysis.phrases import join_names
from annotation.assignment import slots
from annotation.assignment.content import get_visible_content
from annotation.models import Study
from core.actors import Actor, get_account
from core.exceptions import ConflictError, UserError
from core.jobs import queue
from core.jobs.worker import StoreResultCallback, make_cancellation_check
from core.models import Job, Role
from core.names import check_name
from core.permissions import require_role
from core.validation import validate_model
from dialogues.provenance import is_path
from inference.backends.base import Backend
from inference.backends.registry import BACKENDS, load_backend
from inference.completions import TokenUsage, sum_usage
from inference.generation.jobs import authorize_recipe
from inference.judges.models import Judge
from inference.judges.questions import list_judged_questions, require_judged_questions
from inference.judges.roster import get_judges
from inference.judges.schemas import RESUMABLE_SETTINGS, JudgeSettings, JudgingRequest
from inference.judges.targets import JudgedTask, VoteTarget, iterate_targets, load_tasks
from inference.judges.votes import (
    count_failures,
    get_questions_by_digest,
    load_votes,
    store_votes,
)
from inference.judges.voting import build_prompts, collect_votes

JUDGING_HANDLER = "judging"


def start_judging(study: Study, request: JudgingRequest, actor: Actor) -> Judge:
    """Create or resume a judge. Its `job` is running unless no vote is missing."""
    require_role(actor, study, Role.EDITOR)
    check_name("judge", request.name)
    questions = require_judged_questions(study)
    with slots.lock_study(study.pk) as locked:
        locked.check_not_rebuilding()
        judge = save_judge(locked, request, actor)
    tasks = [task for task in load_tasks(study) if not task.is_automatic_tie][: request.limit]
    task_ids = list(dict.fromkeys(row.task.id for row in list_missing_targets(judge, tasks)))
    if not task_ids:  # a job that was stopped has nothing left to resume
        stopped_states = [Job.State.FAILED, Job.State.CANCELLED]
        if Judge.objects.filter(pk=judge.pk, job__state__in=stopped_states).update(job=None):
            judge.job = None
        return judge
    backend = BACKENDS[JudgeSettings.model_validate(judge.settings).build_recipe().backend_name]
    chunk_size = max(1, backend.chunk_size // max(1, len([*iterate_targets(tasks[0], questions)])))
    judge.job = queue.start_job(
        study.dataset,
        title="Judging a study",  # the dataset's viewers may have no access to the study
        handler=JUDGING_HANDLER,
        queue=backend.queue_name,
        resource_key=f"judge:{judge.pk}",
        params={"judge": judge.pk, "judged_study": study.pk, "settings": judge.settings},
        payloads=[list(ids) for ids in batched(task_ids, chunk_size, strict=False)],
        private_to=get_account(actor),
        unit="task",
    )
    Judge.objects.filter(pk=judge.pk).update(job=judge.job)
    return judge


def save_judge(study: Study, request: JudgingRequest, actor: Actor) -> Judge:
    """Any setting can change while the judge has no vote. Requires the study lock."""
    judge = get_judges(study).filter(name=request.name).first()
    if judge and judge.settings is None:
        raise ConflictError(f"The judge {judge.name!r} comes from a file. Choose another name.")
    changes = request.model_dump(include=request.model_fields_set & set(JudgeSettings.model_fields))
    has_votes = bool(judge and judge.votes.exclude(label="").exists())
    stored = (judge and judge.settings) or {}
    # An endpoint or a revision must not carry over to another model.
    inherited = stored if has_votes or "model" not in changes else {}
    settings = validate_model(JudgeSettings, inherited | changes)
    authorize_recipe(actor, settings.build_recipe())
    if not judge:
        return study.judges.create(name=request.name, settings=settings.model_dump())
    changed = [name for name, value in settings if value != stored[name]]
    if changed and judge.job and judge.job.state == Job.State.RUNNING:
        raise ConflictError(f"The judge {judge.name!r} is running with other settings.")
    if has_votes and (fixed := [name for name in changed if name not in RESUMABLE_SETTINGS]):
        raise ConflictError(
            f"The judge {judge.name!r} was started with another {join_names(fixed)}. Resume it "
            "with the same settings, delete it, or choose a new name."
        )
    judge.settings, judge.provenance = settings.model_dump(), judge.provenance if has_votes else {}
    judge.save(update_fields=["settings", "provenance"])
    return judge


def list_missing_targets(judge: Judge, tasks: Sequence[JudgedTask]) -> list[VoteTarget]:
    """Return those that have no vote, or one that failed."""
    done_keys = {vote.target.key for vote in load_votes(judge, tasks) if vote.label}
    questions = list_judged_questions(judge.study)
    targets = (target for task in tasks for target in iterate_targets(task, questions))
    return [target for target in targets if target.key not in done_keys]


def find_job_judge(job: Job) -> Judge | None:
    judges = Judge.objects.filter(is_hidden=False, study__in=Study.objects.filter_visible())
    return judges.select_related("study").filter(pk=job.params["judge"]).first()


def authorize_job(job: Job, actor: Actor) -> None:
    if not (judge := find_job_judge(job)):
        raise Http404
    require_role(actor, judge.study, Role.EDITOR)
    authorize_recipe(actor, JudgeSettings(**job.params["settings"]).build_recipe())


def get_values_to_redact(job: Job) -> list[str]:
    model, endpoint = (job.params["settings"][name] for name in ("model", "endpoint"))
    return list(filter(None, [model if is_path(model) else "", endpoint]))


def judge_chunk(job: Job, task_ids: list[int]) -> StoreResultCallback:
    if not (judge := find_job_judge(job)) or judge.settings != job.params["settings"]:
        raise UserError("The judge was deleted, or started again with other settings.")
    study, recipe = judge.study, JudgeSettings(**judge.settings).build_recipe()
    backend = load_backend(recipe, job.pk)
    require_same_revision(judge, backend)
    tasks = load_tasks(study, task_ids)
    contents = {task.id: get_visible_content(study, task.id) for task in tasks}
    targets = list_missing_targets(judge, tasks)
    prompts = build_prompts(backend, study.kind, study.config, targets, contents)
    votes, usage = collect_votes(backend, prompts, recipe, make_cancellation_check(job))

    def store_chunk() -> dict[str, Any]:
        with slots.lock_study(study.pk):
            if not (locked_judge := find_job_judge(job)):
                return {}
            # A text may have been erased meanwhile, or its task rebuilt.
            current_tasks = [task for task in load_tasks(study, task_ids) if task in tasks]
            current_ids = {task.id for task in current_tasks}
            judge.votes.filter(
                label="",
                task_key__in=[task.key for task in current_tasks],
                question_digest__in=get_questions_by_digest(judge),
            ).delete()
            store_votes(judge, [vote for vote in votes if vote.target.task.id in current_ids])
            record_provenance(locked_judge, backend, usage)
        return {"votes": sum(bool(vote.label) for vote in votes), "missing": count_failures(votes)}

    return store_chunk


def require_same_revision(judge: Judge, backend: Backend) -> None:
    if (revision := judge.provenance.get("revision", backend.revision)) != backend.revision:
        raise UserError(
            f"The judge was started with revision {revision} of its model, and this is "
            f"{backend.revision}. Choose a new name."
        )


def record_provenance(judge: Judge, backend: Backend, usage: TokenUsage) -> None:
    require_same_revision(judge, backend)
    provenance = judge.provenance
    provenance |= backend.provenance | {"revision": backend.revision}
    provenance["method"] = "likelihood" if backend.can_score_choices else "generation"
    if any(total := sum_usage([TokenUsage(**provenance.get("usage", {})), usage])):
        provenance["usage"] = total._asdict()
    environment = backend.environment | {"segue": version("segue")}
    if environment not in provenance.setdefault("ran_on", []):
        provenance["ran_on"].append(environment)
    judge.save(update_fields=["provenance"])
