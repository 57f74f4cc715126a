"""A study's report: the sections' figures, plus notes on its progress, exclusions and pay."""

from collections import Counter
from dataclasses import replace
from decimal import Decimal
from statistics import median
from typing import IO

from django.db.models import Q

from analysis.arrays import encode_column
from annotation import lifecycle
from annotation.kinds import get_kind
from annotation.models import Answer, Event, Participant, Study
from core.actors import Actor
from core.models import Role
from core.names import format_names
from core.permissions import require_role
from crowd.payments import earnings
from reports.builder import build_report
from reports.findings import list_stage_notes
from reports.judgements import Breakdown
from reports.options import ReportOptions
from reports.schema import Exclusions, Report, StudySummary
from reports.sources.study.judgements import build_judgements, has_pairing, load_columns
from reports.sources.study.judges import add_judges
from reports.sources.study.metadata import load_metadata
from reports.sources.study.state import StudyState
from reports.summary import write_report

REPORTED_EVENT_KINDS = [Event.Kind.EXTENDED, Event.Kind.CONFIG_EDITED, Event.Kind.CLOSED_EARLY]


def write_study_report(study: Study, options: ReportOptions, file: IO[bytes], actor: Actor) -> None:
    require_role(actor, study, Role.VIEWER)
    write_report(build_study_report(study, options.by), options, file)


def build_study_report(study: Study, by: str = "") -> Report:
    """Compute the report without writing to the database. `by` names an item metadata column."""
    metadata = load_metadata(study, [by] if by else [])
    state = StudyState(study)
    columns = load_columns(state, study.answers.filter_counted())
    durations = [seconds for seconds in columns["seconds"] if seconds is not None]
    # Counted from the rows read, so that a concurrent answer cannot unlock a verdict early.
    progress = replace(state.progress, answer_count=len(durations))
    judgements = build_judgements(state, columns, lifecycle.get_stage(study, progress))
    for name, values in metadata.items():
        cells = [values.get(key, "") for key in columns["item"]]
        judgements.breakdown = Breakdown(name, encode_column(cells))
    add_judges(judgements, study)
    report = build_report(judgements)
    report.study = StudySummary(
        kind=study.kind,
        dataset=study.dataset.name,
        state=study.state,
        answers=progress.answer_count,
        wanted=progress.required_answer_count,
        median_seconds=median(durations) if durations else None,
    )
    add_progress(report, study, progress)
    add_exclusions(report, state)
    if keys := [question.key for question in study.config.questions if question.show_if]:
        report.notes.append(
            f"Asked only after certain answers: {format_names(keys)}. The figures describe those "
            "cases, which can differ between systems."
        )
    if progress.pending_count:
        report.notes.append(
            f"Answers that wait for confirmation and do not count yet: {progress.pending_count:,}. "
            "Their submissions are on the study's Crowd page."
        )
    add_pay(report, study)
    return report


def add_progress(report: Report, study: Study, progress: lifecycle.Progress) -> None:
    """Say what the study waits for, and how its size or wording changed."""
    planned = f"{progress.required_answer_count:,}"
    if study.stopping_rule:
        # A search needs other pairs whenever its leader changes.
        is_search = study.is_best_system_search
        planned = f"{'the currently planned' if is_search else 'at most'} {planned}"
    share = f"{progress.answer_count:,} of {planned} answers"
    events = list(study.events.filter(kind__in=REPORTED_EVENT_KINDS).order_by("pk"))
    notes = [f"{event.created_at:%Y-%m-%d}: {event.text}" for event in events]
    is_closed, stage_notes = study.state == Study.State.CLOSED, list_stage_notes(report)
    if report.stage == "running" and is_closed:
        finding = (
            f"The study is closed with {share}, and its results wait for "
            f"{progress.pending_count:,} more that are not confirmed. Confirm them on its Crowd "
            "page, or go on without them there or with `segue crowd STUDY stop-waiting`."
        )
        report.findings.insert(0, finding)
        stage_notes = []
    elif report.stage == "running":
        lacks_verdict = has_pairing(get_kind(study.kind)) and not study.stopping_rule
        suffix = ", so there is no verdict yet" if lacks_verdict else ""
        report.findings.insert(0, f"The study has {share}{suffix}.")
    elif is_closed and events and events[-1].kind == Event.Kind.CLOSED_EARLY:
        notes[-1] += " Its verdicts are therefore exploratory." if stage_notes else ""
        stage_notes = []
    elif not progress.is_complete:
        notes.append(f"The study is closed with {share}.")
    report.notes = [*notes, *report.notes, *stage_notes]


def add_pay(report: Report, study: Study) -> None:
    report.pay = earnings.summarize_pay(study)
    if report.sequential and len(report.pay) == 1 and not (pay := report.pay[0]).partially_approved:
        answers = study.answers.filter_counted().filter(participant__submission__state="approved")
        if answer_count := answers.count():
            price = (Decimal(pay.paid) + Decimal(pay.fees)) / answer_count
            savings = price * report.sequential.judgements_saved
            report.sequential.money_saved = f"{savings:.2f} {pay.currency}"
    for pay in report.pay:
        if pay.partially_approved:
            report.notes.append(
                f"Partly approved submissions, whose pay is not known: {pay.partially_approved:,}."
            )
        if pay.median_hourly:
            report.notes.append(
                f"The median pay was {pay.median_hourly} {pay.currency} an hour, over "
                f"{pay.submissions:,} reviewed submission(s), of which {pay.rejected:,} rejected."
            )


def add_exclusions(report: Report, state: StudyState) -> None:
    study = state.study
    annotators = set(study.participants.exclude_rehearsals().values_list("status", "annotator"))
    counts = Counter(status for status, _ in annotators)
    if count := counts[Participant.Status.WITHDRAWN] + counts[Participant.Status.ERASED]:
        report.notes.append(f"Annotators whose answers were deleted at their request: {count:,}.")
    if count := counts[Participant.Status.FAILED_PRACTICE]:
        report.notes.append(f"People who did not pass the practice round: {count:,}.")
    if not (annotator_count := counts[Participant.Status.EXCLUDED]):
        return
    answer_count = study.answers.filter(status=Answer.Status.EXCLUDED).count()
    report.exclusions = Exclusions(annotator_count, answer_count, None)
    note = f"Excluded annotators: {annotator_count:,}, with {answer_count:,} answers."
    if study.stopping_rule:
        note += " The tests were redone without them, and any verdict that then fell was reopened."
    elif has_pairing(get_kind(study.kind)) and report.stage != "running":
        changes = report.exclusions.changed_verdicts = list_changed_verdicts(report, state)
        effect = "changes no verdict"
        if changes:
            effect = f"would change these verdicts: {'; '.join(changes)}"
        note += f" Putting them back {effect}."
    report.notes.append(note)


def list_changed_verdicts(report: Report, state: StudyState) -> list[str]:
    """Describe the verdicts that would differ from `report` if the excluded answers counted."""
    was_counted = Q(
        status=Answer.Status.EXCLUDED,
        previously_assigned=True,
        participant__confirmation_status=Participant.ConfirmationStatus.CONFIRMED,
    )
    answers = state.study.answers.filter(Q(status=Answer.Status.COUNTED) | was_counted)
    alternative = build_report(build_judgements(state, load_columns(state, answers), report.stage))
    winners = get_winners(report)
    return [
        f"{title}: {winner or 'neither'} would win"
        for title, winner in get_winners(alternative).items()
        if winner != winners.get(title)
    ]


def get_winners(report: Report) -> dict[str, str | None]:
    winners: dict[str, str | None] = {}
    for name, question in report.questions.items():
        winners |= {f"{pair.title} on {name}": pair.winner for pair in question.pairs}
        for row in question.differences:
            suffix = "" if row.label is None else f", share of {row.label}"
            winners[f"{row.title} on {name}{suffix}"] = row.winner
    return winners
