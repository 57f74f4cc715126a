"""Which states of studies and jobs are reported, how often, and to whom."""

from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.db.models import F
from django.urls import resolve

from annotation.models import Answer, Event, Study
from annotation.sequential.early_stopping import apply_stopping_rules
from core.jobs import queue
from core.models import Grant, Job, Role
from notifications.events.jobs import LABELS_AND_PAGES
from tests.support import samples
from tests.support.raters import Rater

COMPLETE, STALLED = "Study “trial” is complete", "Study “trial” has stalled"


@pytest.fixture
def study(db, webhook):
    webhook.add_destination()
    return samples.create_sample_study(samples.create_dataset(count=2), per_item=1)


def advance_time(hours):
    for model in (Study, Event, Answer):
        model.objects.update(created_at=F("created_at") - timedelta(hours=hours))


def end_job(dataset, state, minutes=5, handler="generation", **fields):
    job = Job.objects.create(dataset=dataset, handler=handler, params={}, title="Ada", **fields)
    Job.objects.filter(pk=job.pk).update(created_at=F("created_at") - timedelta(minutes=minutes))
    queue.finish_job(job, state, "Ada wrote this")
    return job


def test_completion_is_sent_once_with_link(webhook, study, admin):
    (rater := Rater(study.link)).submit_answer()
    assert webhook.run_sweep() == []
    rater.submit_answer()
    [message] = webhook.run_sweep()
    assert message["title"] == COMPLETE
    assert message["message"].endswith(f"{settings.SEGUE_PUBLIC_URL}/studies/trial/report/")
    for transition in ("close", "open"):
        admin.call_api("post", f"studies/trial/{transition}/")
        advance_time(25)
        assert webhook.run_sweep() == []


@pytest.mark.parametrize("cause", ["extension", "exclusion"])
def test_second_completion_is_sent(webhook, study, admin, cause):
    (rater := Rater(study.link)).answer_tasks()
    advance_time(25)
    assert webhook.collect_titles() == [COMPLETE]
    if cause == "extension":
        admin.call_api("post", "studies/trial/extend/", per_item=2)
    else:
        admin.exclude_annotator("trial", rater)
    assert webhook.run_sweep() == []
    Rater(study.link).answer_tasks()
    assert webhook.collect_titles() == [COMPLETE]


def test_sequential_stop_is_sent(webhook, db):
    webhook.add_destination()
    dataset = samples.create_dataset(count=60)
    study = samples.create_sample_study(dataset, sequential=True, per_item=1, inference="panel")
    while (rater := Rater(study.link)).task:
        rater.answer_tasks(limit=5)
        study.leases.filter(state="held").update(expires_at=study.created_at)
        apply_stopping_rules()
    assert study.comparisons.get().state == "stopped"
    [message] = webhook.run_sweep()
    assert message["title"] == COMPLETE and "stopping rule" in message["message"]


def test_each_stall_is_sent_once(webhook, dataset):
    webhook.add_destination()
    rater = Rater(samples.create_sample_study(dataset).link)
    for _ in range(2):
        rater.submit_answer()
        advance_time(23)
        assert webhook.run_sweep() == []
        advance_time(2)
        assert webhook.collect_titles() == [STALLED]
        assert webhook.run_sweep() == []


def test_unstarted_or_paused_study_does_not_stall(webhook, study, admin):
    rater = Rater(study.link)
    advance_time(25)
    assert webhook.run_sweep() == []
    rater.submit_answer()
    admin.call_api("post", "studies/trial/pause/")
    advance_time(25)
    assert webhook.run_sweep() == []
    admin.call_api("post", "studies/trial/open/")
    assert webhook.run_sweep() == []


@pytest.mark.parametrize(
    ("state", "minutes", "handler", "expected_titles"),
    [
        ("done", 5, "generation", ["Generation on “data” has finished"]),
        ("failed", 0, "training", ["Training on “data” has failed"]),
        ("done", 0, "generation", []),
        ("cancelled", 5, "generation", []),
        ("failed", 5, "generation-preview", []),
    ],
)
def test_job_end(webhook, study, state, minutes, handler, expected_titles):
    end_job(study.dataset, state, minutes, handler)
    assert webhook.collect_titles() == expected_titles
    assert webhook.run_sweep() == [] and "Ada" not in str(webhook.messages)


def test_every_handler_links_to_a_page(webhook, study):
    assert {*LABELS_AND_PAGES, "generation-preview"} == set(settings.SEGUE_JOB_HANDLERS)
    for handler in LABELS_AND_PAGES:
        end_job(study.dataset, "done", handler=handler)
    paths = [urlsplit(message["message"].split()[-1]).path for message in webhook.run_sweep()]
    assert len({resolve(path).route for path in paths}) == len(LABELS_AND_PAGES)


def test_new_destination_skips_past_events(webhook, dataset):
    Rater(samples.create_sample_study(dataset, per_item=1).link).answer_tasks()
    Rater(samples.create_sample_study(dataset, name="slow").link).submit_answer()
    end_job(dataset, "failed")
    advance_time(25)
    webhook.add_destination()
    assert webhook.run_sweep() == []


def test_account_gets_only_visible_events(webhook, dataset, owner, admin):
    webhook.add_destination(account="olga")
    hidden = samples.create_sample_study(dataset, name="hidden", per_item=1, sample=1)
    for study in (hidden, samples.create_sample_study(dataset, actor=owner, per_item=1, sample=1)):
        Rater(study.link).answer_tasks()
    end_job(dataset, "done")
    assert webhook.collect_titles() == [COMPLETE]
    Grant.objects.create(user=owner, study=hidden, role=Role.VIEWER)
    Grant.objects.create(user=owner, dataset=dataset, role=Role.VIEWER)
    end_job(dataset, "done", private_to=admin.user)
    assert webhook.run_sweep() == []
    end_job(dataset, "done")
    assert len(webhook.run_sweep()) == 1
    admin.post("/team/", {"disable": "olga"})
    end_job(dataset, "done")
    assert webhook.run_sweep() == []
