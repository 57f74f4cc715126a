"""The Markdown files of a release, rendered from templates."""

import re
from importlib.metadata import version

from django.db.models import Count, Max, Min
from django.template.loader import render_to_string

from annotation.config import StudyConfig
from annotation.kinds import get_kind
from annotation.localization import localize_config
from annotation.models import Answer, Event, Study
from annotation.questionnaire import questions as questionnaire
from annotation.questionnaire.totals import compute_totals
from annotation.questions.descriptions import Description, describe_questions
from crowd.models import Batch
from reports.exports.release_methods import describe_methods, list_question_notes
from reports.schema import Report
from reports.sources.study.judgements import has_pairing

FILE_NAMES = ["README.md", "methods.md", "datasheet.md"]  # in English
PLACEHOLDER = "**[TO FILL IN]**"


def render_texts(study: Study, report: Report, card_tables: list[str]) -> dict[str, str]:
    """`card_tables` names the tables that README.md offers to `datasets`, which needs rows."""
    kind, tasks = get_kind(study.kind), study.tasks.filter(required_answer_count__gt=0)
    batches = study.batches.filter(mode__in=Batch.COUNTED_MODES, listings__assignment_count__gt=0)
    config = localize_config(study.config)
    questions = kind.build_questions(config)
    with config.use_language():
        descriptions = describe_questions(questions)
        instructions = render_instructions(study, config, descriptions)
    context = {
        "study": study,
        "kind": kind,
        "has_pairing": has_pairing(kind),
        "config": config,
        "questions": questions,
        # The rules are in English, and the options as annotators read them.
        "criteria": [
            english._replace(options=localized.options)
            for english, localized in zip(describe_questions(questions), descriptions, strict=True)
        ],
        "question_notes": list_question_notes(questions),
        "questionnaire_totals": compute_totals(study),
        "report": report,
        "methods": describe_methods(report),
        "question_reports": report.questions.items(),
        "batches": batches.distinct().order_by("pk"),
        **tasks.aggregate(task_count=Count("pk"), item_count=Count("item", distinct=True)),
        "automatic_tie_count": tasks.filter(is_automatic_tie=True).count(),
        "dataset_item_count": study.dataset.items.filter(batch__is_published=True).count(),
        **study.answers.filter_counted().aggregate(
            annotator_count=Count("participant__annotator", distinct=True),
            first_answer_at=Min("created_at"),
            last_answer_at=Max("created_at"),
        ),
        "versions": {name: version(name) for name in ("segue", "krippendorff")},
        "omitted_answers": count_omitted_answers(study),
        "placeholder": PLACEHOLDER,
        "card_tables": card_tables,
    }
    texts: dict[str, str] = {
        name: render_to_string(f"reports/release/{name}", context) for name in FILE_NAMES
    }
    texts["instructions.md"] = instructions
    return {name: re.sub(r"\n{3,}", "\n\n", text).strip() + "\n" for name, text in texts.items()}


def render_instructions(study: Study, config: StudyConfig, descriptions: list[Description]) -> str:
    """Return what annotators read. `config` is localized, and its language is active."""
    context = {
        "config": config,
        "previous_configs": [
            (event.created_at, localize_config(StudyConfig.model_validate(event.previous_config)))
            for event in study.events.filter(kind=Event.Kind.CONFIG_EDITED).order_by("pk")
        ],
        "descriptions": descriptions,
        "consent_addendum": questionnaire.get_consent_addendum(study.config),
        "consent_notices": get_kind(study.kind).get_consent_notices(study),
        "questionnaire_notice": questionnaire.get_notice(),
        "questionnaire": describe_questions(questionnaire.build_questionnaire(config)),
    }
    return render_to_string("reports/release/instructions.md", context)


def count_omitted_answers(study: Study) -> dict[str, int]:
    """Return the number of answers that do not count, by status."""
    answers = study.answers.filter_exportable().exclude(status=Answer.Status.COUNTED)
    return dict(answers.values_list("status").annotate(Count("pk")).order_by("status"))
