"""What a study's questions imply for its design: sequential tests and automatic ties."""

import pytest

from annotation.models import Study
from annotation.sequential.early_stopping import apply_stopping_rule
from annotation.studies.updates import StudyChanges, update_study
from core.actors import SYSTEM
from core.exceptions import ConflictError, UserError
from dialogues.models import Response
from reports.sources.study.report import build_study_report
from tests.support import samples
from tests.support.raters import Rater, prefer_word

pytestmark = pytest.mark.django_db

VOTE = {"key": "vote", "prompt": "Which is better?"}
OTHER = {"key": "other", "prompt": "And otherwise?"}
RATIONALE = {"key": "why", "prompt": "Why?", "type": "text", "required": False}
SIDE_SCORE = OTHER | {"type": "slider", "per_response": True}


def create_study(dataset, *questions, **settings):
    return samples.create_sample_study(dataset, config={"questions": questions}, **settings)


def set_questions(study, *questions):
    update_study(study, StudyChanges(config={"questions": questions}), SYSTEM)


@pytest.fixture
def dataset_with_tie(dataset):
    Response.objects.filter(item__key="i0").update(text="the same reply")
    return dataset


@pytest.mark.one_database
@pytest.mark.parametrize("points", [2, 7])
def test_sequential_study_stops_on_preference_alone(points):
    def choose_answer(task):
        side = prefer_word("smooth", task, ["vote"])["vote"]
        return {"vote": side if points == 2 else {"left": -2, "right": 2}[side], "why": "Smoother"}

    questions = RATIONALE, VOTE | {"points": points}
    dataset = samples.create_dataset(count=80)
    study = create_study(dataset, *questions, sequential=True, per_item=1, inference="panel")
    Rater(study.link).answer_tasks(choose_answer, limit=32)
    apply_stopping_rule(study)
    assert study.stopping_rule["hypotheses"] == 1
    assert study.comparisons.get().state == "stopped"
    assert build_study_report(study).questions["vote"].pairs[0].significant


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"required": False}, "required = false"),
        ({"allow_na": True}, "allow_na"),
        ({"show_if": {"vote": "tie"}}, "show_if"),
        ({"per_turn": True}, "per_turn"),
        (SIDE_SCORE, "per_response"),
    ],
)
def test_sequential_study_refuses_untestable_question(dataset, settings, name):
    with pytest.raises(UserError, match=f"'other' has {name}, so it has no valid test"):
        create_study(dataset, VOTE, OTHER | settings, sequential=True)


def test_sequential_study_needs_preference(dataset):
    with pytest.raises(UserError, match="needs a preference question"):
        create_study(dataset, RATIONALE, sequential=True)


def test_edit_checks_and_recounts_criteria(dataset):
    study = create_study(dataset, VOTE, OTHER, sequential=True)
    with pytest.raises(UserError, match="has allow_na"):
        set_questions(study, VOTE | {"allow_na": True})
    assert len(Study.objects.get().config.questions) == 2
    set_questions(study, VOTE, RATIONALE)
    assert study.stopping_rule["hypotheses"] == 1


def test_redesign_checks_criteria_of_new_config(admin, dataset):
    create_study(dataset, VOTE, SIDE_SCORE)
    error = admin.call_api("patch", "studies/trial/", 400, sequential=True)
    assert "has per_response" in error["detail"]
    admin.call_api("patch", "studies/trial/", sequential=True, config={"questions": [VOTE]})
    config = {"questions": [VOTE, SIDE_SCORE]}
    admin.call_api("patch", "studies/trial/", sequential=False, config=config)
    assert Study.objects.get().stopping_rule is None


@pytest.mark.parametrize(
    ("question", "task_count"), [(RATIONALE, 5), (SIDE_SCORE, 6), (OTHER | {"per_turn": True}, 6)]
)
def test_question_with_parts_shows_identical_texts(dataset_with_tie, question, task_count):
    assert create_study(dataset_with_tie, VOTE, question).task_count == task_count


def test_edit_rebuilds_automatic_ties(admin, dataset_with_tie):
    study = create_study(dataset_with_tie, VOTE)
    set_questions(study, VOTE, SIDE_SCORE)
    assert (study.task_count, study.slots.count()) == (6, 18)
    admin.call_api("patch", "studies/trial/", config={"questions": [VOTE]})
    assert study.tasks.filter(is_automatic_tie=True).count() == 1


def test_edit_keeps_tasks_without_identical_texts(dataset):
    study = create_study(dataset, VOTE)
    set_questions(study, VOTE, SIDE_SCORE)
    set_questions(study, VOTE)
    assert study.design_version == 0


def test_answer_freezes_automatic_ties(dataset_with_tie):
    study = create_study(dataset_with_tie, VOTE)
    Rater(study.link).submit_answer({"vote": "left"})
    with pytest.raises(ConflictError, match="cannot change: questions"):
        set_questions(study, VOTE, SIDE_SCORE)


def test_stale_edit_page_keeps_new_timeout(admin, dataset):
    Rater(create_study(dataset, VOTE).link).submit_answer({"vote": "left"})
    stale_form = admin.read_form("/studies/trial/edit/")
    admin.submit_form("/studies/trial/edit/", minutes=45)
    response = admin.post("/studies/trial/edit/", stale_form | {"name": "renamed"})
    assert Study.objects.get().lease_seconds == 45 * 60
    assert "edited elsewhere" in response.text
