"""Loads the votes of a study's judges, apart from its answers."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from analysis.arrays import encode_column
from annotation.models import Study
from annotation.questions.base import Question
from annotation.questions.parts import WHOLE_TASK
from core.models import Job
from dialogues.messages import list_replies
from inference.judges.models import Judge
from inference.judges.questions import describe_omitted_questions, list_judged_questions
from inference.judges.roster import describe_outdated_votes, get_judges
from inference.judges.targets import JudgedTask, VoteTarget, load_tasks
from inference.judges.votes import Vote, count_failures, format_failures, load_votes
from reports.judgements import Judgements, JudgeVotes
from reports.sources.columns import get_cluster_key
from reports.sources.parts import Parts, QuestionSpec, build_column
from reports.sources.study.parts import get_scale_cells


def add_judges(judgements: Judgements, study: Study) -> None:
    if not (judges := get_judges(study)):
        return
    tasks = load_tasks(study)
    for judge in judges:
        stored_count, votes = judge.votes.count(), load_votes(judge, tasks)
        judgements.judges.append(build_judge_votes(judge, tasks, votes))
        if stored_count > len(votes):
            outdated = describe_outdated_votes(stored_count - len(votes))
            judgements.notes.append(f"Judge {judge.name}. {outdated}")
    if omitted := describe_omitted_questions(study):
        judgements.notes.append(omitted)


def select_usable_votes(judge: Judge, votes: list[Vote]) -> tuple[list[Vote], int]:
    """Return the votes on parts that have a label in every order that was asked, and the number
    of parts with a missing one. One order alone would keep the judge's position bias."""
    votes_by_part = defaultdict(list)
    for vote in votes:
        votes_by_part[vote.target.key[:-1]].append(vote)
    usable_votes, missing_count = [], 0
    for group in votes_by_part.values():
        task, question, _, _ = group[0].target
        is_partial = bool(judge.settings) and len(group) < len(task.responses)
        if is_partial or any(vote.failure for vote in group):
            missing_count += 1
        elif not any(question.is_missing(vote.label) for vote in group):
            usable_votes += group
    return usable_votes, missing_count


def iterate_automatic_ties(
    tasks: list[JudgedTask], question: Question, votes: list[Vote]
) -> Iterator[Vote]:
    """Identical texts tie for a judge as for people, in proportion to the tasks that it judged."""
    ties = [task for task in tasks if task.is_automatic_tie]
    if votes and question.tie_label is not None:
        share = len({vote.target.task.id for vote in votes}) / (len(tasks) - len(ties))
        for task in ties[: round(share * len(ties))]:
            yield Vote(VoteTarget(task, question, WHOLE_TASK, 0), question.tie_label)


def get_length(target: VoteTarget) -> int:
    """Return the characters that the vote is about. Of a comparison, a's less b's."""
    (position, turn), is_comparison = target.address, target.question.measurement == "preference"
    replies = map(list_replies, target.task.responses)
    lengths = [sum(map(len, row if turn is None else row[turn : turn + 1])) for row in replies]
    if position is not None:
        return lengths[position]
    return lengths[0] - lengths[1] if is_comparison else sum(lengths)


def build_judge_votes(judge: Judge, tasks: list[JudgedTask], all_votes: list[Vote]) -> JudgeVotes:
    questions, votes, rows, notes, missing_counts = [], list[Vote](), {}, {}, {}
    for question in list_judged_questions(judge.study):
        own_votes = [vote for vote in all_votes if vote.target.question.key == question.key]
        if not (own_votes or judge.settings):  # a file need not cover every question
            continue
        usable_votes, missing_counts[question.key] = select_usable_votes(judge, own_votes)
        start = len(votes)
        votes += [*usable_votes, *iterate_automatic_ties(tasks, question, usable_votes)]
        rows[question.key] = np.arange(start, len(votes))
        failures = format_failures(count_failures(own_votes))
        notes[question.key] = [f"Missing votes, which are left out: {failures}."] * bool(failures)
        questions.append(question)
    judgements = build_vote_table(judge, votes)
    for question in questions:
        spec = QuestionSpec(question.key, type(question), question.level, get_scale_cells(question))
        question_votes = [votes[row] for row in rows[question.key].tolist()]
        addresses = [(vote.target.task, vote.target.address) for vote in question_votes]
        turns = np.array([(address.turn or 0) + 1 for _, address in addresses], np.int64)
        systems = encode_column([task.systems[part.position or 0] for task, part in addresses])
        parts = Parts(
            rows[question.key],
            encode_column([vote.label for vote in question_votes]),
            turns if question.config.per_turn else None,
            systems if question.config.per_response else None,
        )
        judgements.questions.append(column := build_column(judgements, spec, parts))
        column.notes += notes[question.key]

    def get_rationale(row: int) -> str:
        return "".join(judge.votes.filter(pk=votes[row].id).values_list("rationale", flat=True))

    lengths = np.array([get_length(vote.target) for vote in votes], float)
    has_separate_orders = not judge.provenance.get("has_annotator_rows")
    return JudgeVotes(
        judge.name, judgements, missing_counts, lengths, get_rationale, has_separate_orders
    )


def build_vote_table(judge: Judge, votes: list[Vote]) -> Judgements:
    tasks = [vote.target.task for vote in votes]
    cluster_keys = [get_cluster_key(task.item_key, task.conversation) for task in tasks]
    judgements = Judgements(
        title=judge.name,
        unit=np.array([task.id for task in tasks], np.int64),
        item=encode_column([task.item_key for task in tasks]),
        cluster=encode_column(cluster_keys).codes,
        annotator=encode_column([judge.name] * len(votes)),
        is_automatic=np.array([task.is_automatic_tie for task in tasks], bool),
        questions=[],
        get_texts=lambda rows: {},
        has_named_annotators=False,
        stage="running" if judge.job and judge.job.state == Job.State.RUNNING else "final",
    )
    systems = list(zip(*(task.systems for task in tasks), strict=True))
    is_stored_order = np.array([not vote.target.permutation_index for vote in votes], bool)
    judgements.set_systems(systems, is_stored_order)
    return judgements
