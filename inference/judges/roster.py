"""Listing, finding and deleting a study's judges."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from analysis.phrases import format_count
from annotation.models import Study
from core.actors import Actor
from core.db.batching import ABANDONED_AFTER
from core.db.deletion import delete_in_batches, make_tombstone_name
from core.jobs import queue
from core.jobs.permissions import redact_job
from core.models import Job, Role
from core.permissions import require_role
from dialogues.provenance import redact_sources
from inference.judges.models import Judge, JudgeVote
from inference.judges.questions import list_judged_questions
from inference.judges.targets import JudgedTask, iterate_targets, load_tasks
from inference.judges.votes import count_failures, format_failures, load_votes


@dataclass
class JudgeSummary:
    """The field names are those of the REST API."""

    name: str
    origin: str  # the model, or the file's name
    settings: dict[str, Any] | None  # None if its votes were imported
    provenance: dict[str, Any]
    job: int | None  # the id of its latest job
    state: str  # of that job, or "done"
    error: str
    votes: int
    expected_votes: int | None  # for every task and order, if it is a model
    missing_votes: dict[str, int]  # by cause
    outdated_votes: int  # on tasks or wording that the study no longer has

    @property
    def is_incomplete(self) -> bool:
        return self.votes < (self.expected_votes or 0)

    def describe_votes(self) -> str:
        total = format_count(self.expected_votes or self.votes, "vote")
        sentences = [f"{self.votes:,} of {total}." if self.is_incomplete else f"{total}."]
        if self.missing_votes:
            sentences.append(f"Missing: {format_failures(self.missing_votes)}.")
        if self.outdated_votes:
            sentences.append(describe_outdated_votes(self.outdated_votes))
        return " ".join(sentences)


def describe_outdated_votes(count: int) -> str:
    return (
        f"Left out, because the study's tasks, instructions or questions changed: "
        f"{format_count(count, 'vote')}."
    )


def get_judges(study: Study) -> QuerySet[Judge]:
    return study.judges.filter(is_hidden=False).select_related("job").order_by("name")


def list_judges(study: Study, actor: Actor) -> list[JudgeSummary]:
    require_role(actor, study, Role.VIEWER)
    tasks = load_tasks(study) if (judges := get_judges(study)) else []
    return [summarize_judge(judge, actor, tasks) for judge in judges]


def summarize_judge(
    judge: Judge, actor: Actor, tasks: list[JudgedTask] | None = None
) -> JudgeSummary:
    """Only an administrator sees an endpoint, a path or an extra request field."""
    tasks = load_tasks(judge.study) if tasks is None else tasks
    stored_count = judge.votes.count()  # first, so that a concurrent chunk is not outdated
    votes, questions = load_votes(judge, tasks), list_judged_questions(judge.study)
    settings, provenance = judge.settings, judge.provenance
    if not actor.is_superuser:
        settings = settings and redact_sources(settings | {"extra": {}})
        provenance = redact_sources(provenance)
    target_count = sum(1 for task in tasks for _ in iterate_targets(task, questions))
    return JudgeSummary(
        name=judge.name,
        origin=settings["model"] if settings else provenance["file"]["name"],
        settings=settings,
        provenance=provenance,
        job=judge.job_id,
        state=judge.job.state if judge.job else Job.State.DONE.value,
        error=redact_job(judge.job, actor).error if judge.job else "",
        votes=sum(bool(vote.label) for vote in votes),
        expected_votes=target_count if settings else None,
        missing_votes=count_failures(votes),
        outdated_votes=max(0, stored_count - len(votes)),
    )


def cancel_judging(judge: Judge, actor: Actor) -> None:
    require_role(actor, judge.study, Role.EDITOR)
    if judge.job:
        queue.cancel_job(judge.job)


def delete_judge(judge: Judge, actor: Actor) -> None:
    require_role(actor, judge.study, Role.EDITOR)
    hide_judge(judge)
    purge_judge(judge.pk)
    purge_abandoned_judges(judge.study)


def hide_judge(judge: Judge) -> None:
    """Stop its job and free its name."""
    if judge.job:
        queue.cancel_job(judge.job)
    changes = {"name": make_tombstone_name(), "updated_at": timezone.now()}
    Judge.objects.filter(pk=judge.pk).update(is_hidden=True, **changes)


def purge_judge(judge_id: int) -> None:
    delete_in_batches(Judge.objects.filter(pk=judge_id), JudgeVote.objects.filter(judge=judge_id))


def purge_abandoned_judges(study: Study) -> None:
    """Delete what an interrupted import or deletion left hidden."""
    judges = study.judges.filter(is_hidden=True, updated_at__lt=timezone.now() - ABANDONED_AFTER)
    for judge_id in list(judges.values_list("pk", flat=True)):
        purge_judge(judge_id)
