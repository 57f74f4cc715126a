"""Importing a judge's votes from a file, and exporting them to one."""

from collections.abc import Generator
from typing import IO, Any

from django.utils import timezone

from annotation.assignment import slots, task_creation
from annotation.kinds import get_kind
from annotation.models import Study
from core.actors import Actor
from core.db.batching import iterate_batches
from core.db.deletion import BATCH_SIZE, make_tombstone_name
from core.exceptions import ConflictError
from core.models import Role
from core.names import check_name
from core.permissions import require_role
from dialogues.files import InputFile
from dialogues.messages import format_response_text
from inference.judges import roster
from inference.judges.models import Judge
from inference.judges.targets import load_tasks
from inference.judges.votes import Vote, load_votes, store_votes
from reports.exports.tables import collect_rows
from reports.exports.writers import write_table
from reports.judges.schemas import VoteImportOptions
from reports.judges.vote_reader import VoteReader
from reports.options import TABLE_FORMATS, require_choice


def import_votes(
    study: Study, file: InputFile, options: VoteImportOptions, actor: Actor
) -> tuple[Judge, list[str]]:
    """Create a judge with all of the file's votes, or change nothing. Return it, with notes."""
    require_role(actor, study, Role.EDITOR)
    check_name("judge", options.name)
    study.check_not_rebuilding()
    find_replaced_judge(study, options)
    reader = VoteReader(study, file, options)
    votes = reader.read_votes()
    roster.purge_abandoned_judges(study)
    provenance = {"file": file.get_provenance(), "has_annotator_rows": reader.has_annotator_rows}
    judge = study.judges.create(name=make_tombstone_name(), is_hidden=True, provenance=provenance)
    try:
        write_votes(judge, votes)
        with task_creation.lock_design(study):
            if replaced_judge := find_replaced_judge(study, options):
                roster.hide_judge(replaced_judge)
            judge.name, judge.is_hidden = options.name, False
            judge.save(update_fields=["name", "is_hidden"])
    except BaseException:
        roster.purge_judge(judge.pk)
        raise
    if replaced_judge:
        roster.purge_judge(replaced_judge.pk)
    return judge, reader.list_notes()


def find_replaced_judge(study: Study, options: VoteImportOptions) -> Judge | None:
    judge = roster.get_judges(study).filter(name=options.name).first()
    if judge and not options.replace:
        raise ConflictError(
            f"There is already a judge {judge.name!r}. Choose another name, or add --replace."
        )
    return judge


def write_votes(judge: Judge, votes: list[Vote]) -> None:
    for batch in iterate_batches(votes, BATCH_SIZE):
        with slots.lock_study(judge.study_id):
            Judge.objects.filter(pk=judge.pk).update(updated_at=timezone.now())
            # A text may have been erased since the file was matched.
            tasks = judge.study.tasks.filter(pk__in={vote.target.task.id for vote in batch})
            task_ids = set(tasks.filter_erased(False).values_list("pk", flat=True))
            store_votes(judge, [vote for vote in batch if vote.target.task.id in task_ids])


def export_votes(judge: Judge, format: str, file: IO[bytes], actor: Actor) -> None:
    require_role(actor, judge.study, Role.VIEWER)
    require_choice("format", format, TABLE_FORMATS)
    write_table(collect_rows(iterate_rows(judge), {}), format, file)


def iterate_rows(judge: Judge) -> Generator[list[Any]]:
    """Yield the header, then a row for each vote and display order, which `import_votes` reads."""
    suffixes = get_kind(judge.study.kind).column_suffixes
    is_comparison = len(suffixes) > 1
    yield [
        *("item", "task", "judge", "question", "label", "failure"),
        *(f"system{suffix}" for suffix in suffixes),
        *(["shown_left", "system"] * is_comparison),
        *("turn", "rationale"),
        *(f"response{suffix}" for suffix in suffixes),
    ]
    votes = load_votes(judge, load_tasks(judge.study), with_rationales=True)
    for vote in sorted(votes, key=lambda vote: vote.target.task.id):
        task, question, (position, turn), permutation_index = vote.target
        side = None if position is None else task.systems[position]
        yield [
            *(task.item_key, task.id, judge.name, question.key, vote.label, vote.failure),
            *task.systems,
            *([task.systems[permutation_index], side] * is_comparison),
            *(None if turn is None else turn + 1, vote.rationale),
            *map(format_response_text, task.responses),
        ]
