"""Judging a study through an endpoint on loopback."""

import json
from dataclasses import asdict

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.studies import deletion, updates
from annotation.studies.redesign import StudyEdit, redesign_study
from core.actors import SYSTEM
from core.exceptions import ConflictError, UserError
from core.jobs import worker
from core.models import Grant, Job, Role, Worker
from inference.judges import jobs, roster
from inference.judges.models import Judge, JudgeVote
from inference.judges.schemas import JudgingRequest
from reports.sources.study.report import build_study_report
from tests.support import samples
from tests.support.chat_server import make_reply
from tests.support.judgements import export_bytes, render_report
from tests.support.judges import (
    ONE_QUESTION,
    get_judge_report,
    is_smooth_first,
    make_verdict,
    play_fair_judge,
    play_quoting_judge,
    run_judge,
)
from tests.support.raters import Rater, complete_study, prefer_word
from tests.support.researchers import Researcher


@pytest.fixture
def study(dataset):
    return samples.create_sample_study(dataset, per_item=2, config=ONE_QUESTION)


def choose_smooth(task):
    return prefer_word("smooth", task, ["better"])


def summarize_judge(study):
    study.refresh_from_db()
    [summary] = roster.list_judges(study, SYSTEM)
    return summary


def test_judge_changes_no_human_figure(study, chat_server):
    complete_study(study, choose_smooth)
    report, export = asdict(build_study_report(study)), export_bytes(study, "csv", rows="all")
    assert run_judge(study, chat_server, play_fair_judge).job.queue == "gpu"
    judged_report = asdict(build_study_report(study))
    [judge] = judged_report["questions"]["better"]["judges"]
    judged_report["questions"]["better"]["judges"] = []
    assert (judged_report, export_bytes(study, "csv", rows="all")) == (report, export)
    assert (judge["percent_agreement"], judge["position_consistency"]) == (100, 100)
    assert (judge["pairs"][0]["win"], judge["percent_longer"]) == (6, 100)
    assert judge["stand_in"] == "unknown" and "there are 6" in judge["conclusion"]


def test_judge_sees_both_orders_and_no_system_name(study, chat_server):
    run_judge(study, chat_server, play_fair_judge)
    assert sorted(map(is_smooth_first, chat_server.requests)) == [False] * 6 + [True] * 6
    for request in chat_server.requests:
        system_message, text = (message["content"] for message in request.body["messages"])
        assert study.config.instructions in system_message and "Which is better?" in text
        assert "good" not in text and "poor" not in text and not request.settings


def test_first_position_judge_ties_and_is_called_out(study, chat_server):
    complete_study(study, choose_smooth)
    run_judge(study, chat_server, lambda request: make_verdict(request, "A"))
    judge = get_judge_report(study)
    assert (judge.position_consistency, judge.pairs[0].tie, judge.percent_agreement) == (0, 6, 0)
    assert "position bias" in judge.conclusion
    assert judge.disagreements[0].rationales == {
        f"Rationale, with {system} first": "It reads well." for system in ("good", "poor")
    }
    for format in (None, "json", "tex", "md", "csv"):
        assert b"bias" in render_report(build_study_report(study), format)


def test_unparsed_reply_is_missing_and_retried(study, chat_server):
    def play_evasive_judge(request):
        is_evasive = "thing0" in request.last_text and is_smooth_first(request)
        return make_reply("Both have merit.") if is_evasive else play_fair_judge(request)

    run_judge(study, chat_server, play_evasive_judge)
    judge = get_judge_report(study)
    assert (judge.items, judge.missing, judge.pairs[0].tie) == (5, 1, 0)
    assert summarize_judge(study).missing_votes == {"unparsed": 1}
    run_judge(study, chat_server, play_fair_judge)
    assert (len(chat_server.requests), summarize_judge(study).missing_votes) == (13, {})


def test_cancelled_job_resumes_without_repeating(db, chat_server):
    study = samples.create_sample_study(samples.create_dataset(count=20), config=ONE_QUESTION)
    chat_server.service = play_fair_judge
    request = JudgingRequest(name="bot", model="served", endpoint=chat_server.endpoint)
    judge = jobs.start_judging(study, request, SYSTEM)
    Worker.objects.create(pk=worker.WORKER_ID, queues=[])
    worker.run_next_chunk(judge.job.pk)
    roster.cancel_judging(judge, SYSTEM)
    assert summarize_judge(study).describe_votes() == "32 of 40 votes."
    with pytest.raises(ConflictError, match="another model"):
        jobs.start_judging(study, JudgingRequest(name="bot", model="other"), SYSTEM)
    samples.run_job(jobs.start_judging(study, JudgingRequest(name="bot"), SYSTEM).job)
    assert (summarize_judge(study).votes, len(chat_server.requests)) == (40, 40)


def test_running_study_compares_no_verdict(study, chat_server):
    Rater(study.link).answer_tasks(choose_smooth)
    run_judge(study, chat_server, play_fair_judge)
    judge = get_judge_report(study)
    assert (judge.percent_agreement, judge.verdicts, judge.rank_correlation) == (100, None, None)


def test_each_question_type_is_judged_or_named(dataset, chat_server):
    questions = [
        {"key": "grade", "prompt": "Grade?", "points": 5},
        {"key": "score", "prompt": "Score?", "type": "slider", "per_response": True},
        {"key": "why", "prompt": "Why?", "type": "text", "required": False},
    ]
    study = samples.create_sample_study(dataset, per_item=1, config={"questions": questions})

    def choose_answer(task):
        scores = {side: 90 if "smooth" in task[side] else 10 for side in ("left", "right")}
        return {"grade": -2 if "smooth" in task["left"] else 2, "score": scores}

    def play_judge(request):
        if "Grade?" in request.last_text:
            return make_verdict(request, "A" if is_smooth_first(request) else "D")
        is_smooth = ("Reply 1: Score?" in request.last_text) == is_smooth_first(request)
        return make_verdict(request, 90 if is_smooth else 10)

    complete_study(study, choose_answer)
    run_judge(study, chat_server, play_judge)
    report = build_study_report(study)
    [grade], [score] = (report.questions[key].judges for key in ("grade", "score"))
    assert (grade.pairs[0].mean_strength, grade.percent_agreement_without_ties) == (1, 100)
    assert {row.system: row.mean for row in score.systems} == {"good": 90, "poor": 10}
    assert (score.weighted_kappa, score.rank_correlation) == pytest.approx((1, 1))
    assert any("why (a judge does not answer the type text)" in note for note in report.notes)


def test_edit_outdates_votes_until_reverted(study, chat_server):
    run_judge(study, chat_server, play_fair_judge)
    edits = [{"questions": [{"key": "better", "prompt": "Worse?"}]}, {"instructions": "Other."}]
    for edit in edits:
        original = study.config.model_dump(include=set(edit))
        updates.update_study(study, updates.StudyChanges(config=edit), SYSTEM)
        assert (summarize_judge(study).outdated_votes, get_judge_report(study).items) == (12, 0)
        updates.update_study(study, updates.StudyChanges(config=original), SYSTEM)
        assert get_judge_report(study).items == 6


def test_redesign_keeps_votes_on_same_texts(study, chat_server):
    run_judge(study, chat_server, play_fair_judge)
    redesign_study(study, StudyEdit(sample=4), SYSTEM)
    summary = summarize_judge(study)
    assert (summary.votes, summary.expected_votes, summary.outdated_votes) == (8, 8, 4)


def test_correction_deletes_votes_on_old_texts(admin, study, chat_server):
    run_judge(study, chat_server, play_quoting_judge)
    admin.call_api("patch", "datasets/data/items/i0/", context=["Corrected."])
    assert not JudgeVote.objects.filter(rationale__contains="thing0").exists()
    assert summarize_judge(study).votes == 10
    admin.post(
        "/api/v1/datasets/",
        {"name": "data", "system": "poor", "replace": True, "files": make_text_file("New.\n" * 6)},
    )
    assert not JudgeVote.objects.exists()


def make_text_file(text):
    return SimpleUploadedFile("new.txt", text.encode())


def test_study_deletion_removes_judge_and_job(study, chat_server):
    run_judge(study, chat_server, play_fair_judge)
    deletion.delete_study(study, SYSTEM)
    assert not any(model.objects.exists() for model in (Judge, JudgeVote, Job))


@pytest.mark.parametrize("retraction", ["undo", "withdraw", "withdraw while judged"])
def test_retracted_text_is_in_no_rationale(dataset, chat_server, retraction):
    writer = Rater(samples.create_sample_study(dataset, "transition", "writing").link)
    writer.submit_answer({"text": "I live on Elm Road", "topics": []})
    last_task = writer.task
    writer.submit_answer({"text": "I work on Oak Lane", "topics": []})
    study = samples.create_sample_study(dataset, "strategy", "labels", systems=["writing"])
    chat_server.service = play_quoting_judge
    request = JudgingRequest(name="bot", model="served", endpoint=chat_server.endpoint)
    job = jobs.start_judging(study, request, SYSTEM).job
    store_chunk = jobs.judge_chunk(job, job.chunks.get().payload)
    if retraction == "withdraw while judged":
        writer.post("tasks/withdraw")
    store_chunk()
    if retraction == "undo":
        writer.undo_answer(last_task)
    elif retraction == "withdraw":
        writer.post("tasks/withdraw")
    rows = json.dumps(list(JudgeVote.objects.values()))
    assert ("Elm Road" in rows, "Oak Lane" in rows) == (retraction == "undo", False)
    assert summarize_judge(study).votes == (retraction == "undo")


def test_endpoint_needs_administrator(study, chat_server):
    editor = Researcher("editor")
    for field, shared_object in (("study", study), ("dataset", study.dataset)):
        Grant.objects.create(user=editor.user, role=Role.EDITOR, **{field: shared_object})
    judge = run_judge(study, chat_server, play_fair_judge, limit=1, extra={"user": "secret-id"})
    Job.objects.update(state="failed", error=f"{chat_server.endpoint} is away")
    for body in ({"name": "new", "model": "m", "endpoint": chat_server.endpoint}, {"name": "bot"}):
        reply = editor.call_api("post", "studies/trial/judges/", 400, **body)
        assert "Only an administrator" in reply["detail"]
    editor.call_api("post", f"jobs/{judge.job_id}/resume/", 400)
    for url in ("/api/v1/studies/trial/judges/", "/studies/trial/judges/", "/api/v1/jobs/"):
        page = editor.read_page(url)
        assert chat_server.endpoint not in page and "secret-id" not in page


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs a model"),
        ({"model": "copy-a"}, "only writes replies"),
        ({"model": "owner/model", "temperature": 1}, "only to an endpoint"),
    ],
)
def test_invalid_settings_create_no_judge(study, settings, message):
    with pytest.raises(UserError, match=message):
        jobs.start_judging(study, JudgingRequest(name="bot", **settings), SYSTEM)
    assert not Judge.objects.exists()


def test_study_without_judged_question_is_refused(db):
    dataset = samples.create_dataset(systems=("good", "poor", "other"))
    study = samples.create_sample_study(dataset, "ranking")
    with pytest.raises(UserError, match="does not answer the type ranking"):
        jobs.start_judging(study, JudgingRequest(name="bot", model="owner/model"), SYSTEM)
