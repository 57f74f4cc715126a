"""Cost bounds of the assignment paths. These tests count rows, queries and steps, never time."""

import tracemalloc
from collections import Counter
from contextlib import contextmanager

import pytest
from django.db import connection

from annotation import maintenance
from annotation.assignment import task_creation
from annotation.models import Answer, AnswerSlot, Lease, Participant, Study
from annotation.participants import answer_statuses
from core.db import sql
from dialogues.files import InputFile
from tests.support import samples
from tests.support.raters import Rater, choose_expected

pytestmark = pytest.mark.django_db
sqlite_only = pytest.mark.skipif(connection.vendor != "sqlite", reason="counts SQLite's steps")


@contextmanager
def count_rows_by_transaction():
    """Yield the number of rows that each outermost transaction writes."""
    depth, row_counts = len(connection.atomic_blocks), Counter()

    def count_rows(execute, sql, parameters, many, context):
        result = execute(sql, parameters, many, context)
        if sql.lstrip().startswith(("UPDATE", "DELETE")):
            transaction = connection.atomic_blocks[depth : depth + 1] or [object()]
            row_counts[transaction[0]] += context["cursor"].rowcount
        return result

    with connection.execute_wrapper(count_rows):
        yield row_counts


def count_steps(action):
    """Return the virtual machine steps that SQLite takes for `action`, in hundreds."""
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 100)
    try:
        action()
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(steps)


def fill_slots(participant, slots):
    """Store an answer by `participant` in each of `slots`."""
    shared_fields = {"study": participant.study, "participant": participant}
    leases = Lease.objects.bulk_create(
        Lease(
            task_id=slot.task_id, slot=slot, permutation_index=0, state="answered", **shared_fields
        )
        for slot in slots
    )
    values = {"naturalness": "a", "appropriateness": "a"}
    Answer.objects.bulk_create(
        Answer(
            lease=lease,
            task_id=lease.task_id,
            values=values,
            status="counted",
            duration_seconds=5,
            **shared_fields,
        )
        for lease in leases
    )
    AnswerSlot.objects.filter(leases__participant=participant).update(queue_position=None)


@pytest.fixture
def high_volume_rater():
    """A rater with 1,500 answers."""
    study = samples.create_sample_study(samples.create_dataset(count=1_500), per_item=1)
    rater = Rater(study.link)
    rater.submit_answer()
    rater.submit_answer()
    fill_slots(Participant.objects.get(), list(study.slots.exclude(queue_position=None)))
    rater.submit_answer()
    return rater


@pytest.mark.parametrize("path", ["studies/trial/", "datasets/data/"])
def test_deletion_uses_short_transactions(admin, path):
    dataset = samples.create_dataset(count=1_500)
    if "trial" in path:
        samples.create_sample_study(dataset)
    with count_rows_by_transaction() as row_counts:
        admin.call_api("delete", path)
    assert row_counts.total() >= 4_500
    assert max(row_counts.values()) <= 600


def test_reinstating_uses_short_transactions(admin, high_volume_rater):
    admin.exclude_annotator("trial", high_volume_rater)
    assert AnswerSlot.objects.exclude(queue_position=None).count() == 1_500
    with count_rows_by_transaction() as row_counts:
        admin.reinstate_annotator("trial", high_volume_rater)
    assert Answer.objects.filter_counted().count() == 1_500
    assert max(row_counts.values()) <= 1_100


def test_withdrawal_deletes_in_batches(high_volume_rater):
    with count_rows_by_transaction() as row_counts:
        high_volume_rater.post("tasks/withdraw")
    assert not Answer.objects.exists()
    assert AnswerSlot.objects.exclude(queue_position=None).count() == 1_500
    assert sorted(row_counts.values())[-2] in range(250, 1_100)


def test_interrupted_withdrawal_is_hidden_then_resumed(admin, high_volume_rater, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(answer_statuses, "finish_sync", lambda _: None)
        high_volume_rater.post("tasks/withdraw")
    assert Answer.objects.exists()
    assert admin.export_rows("trial", "all") == []
    maintenance.run_sweep()
    assert not Answer.objects.exists()


def test_sample_is_drawn_before_limit_applies(monkeypatch):
    monkeypatch.setattr(task_creation, "MAX_SLOT_COUNT", 100)
    study = samples.create_sample_study(samples.create_dataset(count=200), sample=10)
    assert study.task_count == 10


def test_sample_reads_only_sampled_texts():
    dataset = samples.create_dataset(count=200)
    rows = [["id", "response"], *([f"i{number}", f"{number}" * 20_000] for number in range(200))]
    samples.import_responses("data", "long", InputFile("long.csv", samples.to_csv(rows)))
    tracemalloc.start()
    samples.create_sample_study(dataset, sample=2)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 3_000_000


@sqlite_only
def test_claim_cost_is_flat_in_answers_per_task():
    study = samples.create_sample_study(samples.create_dataset(count=3), per_item=300)
    first_cost = count_steps(Rater(study.link).submit_answer)
    for _ in range(40):
        Rater(study.link).answer_tasks(choose_expected)
    assert count_steps(Rater(study.link).submit_answer) <= 1.5 * first_cost


@sqlite_only
def test_invitation_cost_is_flat_in_earlier_invitations(admin, dataset):
    samples.create_sample_study(dataset)
    first_cost = count_steps(lambda: admin.invite_annotator("trial", "Ada"))
    names = "\n".join(f"Person {number}" for number in range(200))
    admin.submit_form("/studies/trial/annotators/", names=names)
    assert Study.objects.get().personal_links.count() == 201
    assert count_steps(lambda: admin.invite_annotator("trial", "Grace")) <= first_cost + 3


@pytest.mark.parametrize("item_count", [3, 300])
def test_answer_makes_fixed_number_of_queries(item_count, django_assert_num_queries):
    rater = Rater(samples.create_sample_study(samples.create_dataset(count=item_count)).link)
    with django_assert_num_queries(15):
        rater.submit_answer()


def test_publishing_reorders_slots_in_short_transactions(admin):
    study = samples.create_sample_study(samples.create_dataset(count=30), per_item=100)
    options = {"on": "link", "reward": "1", "tasks_each": 20, "minutes": 5, "confirm": True}
    with count_rows_by_transaction() as row_counts:
        admin.call_api("post", "studies/trial/publish/", **options)
    numbers = list(study.slots.order_by("queue_position").values_list("number", flat=True))
    assert numbers == sorted(numbers)
    assert max(row_counts.values()) <= 2_100


@pytest.mark.parametrize(
    ("is_annotator_active", "batch_sizes"), [(False, [24, 6]), (True, [3] * 10)]
)
def test_task_batches_are_large_only_without_annotators(
    monkeypatch, is_annotator_active, batch_sizes
):
    study = samples.create_sample_study(samples.create_dataset(count=3), per_item=3)
    if is_annotator_active:
        Rater(study.link)
    monkeypatch.setattr(task_creation, "BATCH_SIZE", 6)
    assert list(map(len, task_creation.iterate_task_batches(study, range(30)))) == batch_sizes


@pytest.mark.skipif(connection.vendor != "postgresql", reason="counts PostgreSQL's scans")
def test_claim_scans_no_whole_queue_without_planner_statistics(db):
    rater = Rater(samples.create_sample_study(samples.create_dataset(count=30), per_item=100).link)
    query = "SELECT sum(seq_scan + idx_scan) FROM pg_stat_xact_user_tables"
    [(initial_scan_count,)] = sql.execute(query)
    rater.submit_answer()
    [(scan_count,)] = sql.execute(query)
    assert scan_count - initial_scan_count < 1_000  # the study has 3,000 open slots
