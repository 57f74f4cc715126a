"""The operations and invariants that every study has, for Hypothesis's stateful tests."""

from collections import Counter

from django.db import transaction
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from annotation import lifecycle
from annotation.models import AnswerSlot, Lease
from annotation.participants import statuses
from core.actors import SYSTEM
from tests.annotation.test_leasing import expire_leases

MAX_PER_ITEM, ANNOTATOR_COUNT = 3, 3
annotator_indexes, task_ages = st.integers(0, ANNOTATOR_COUNT - 1), st.sampled_from([0, 0, 0, 1, 2])


class StudyMachine(RuleBasedStateMachine):
    """A subclass calls `start_study`, and implements `answer_remaining_tasks`."""

    def __init__(self):
        super().__init__()
        self.savepoint = transaction.savepoint_create()
        self.acknowledged = {}  # the stored values, by pseudonym and task

    def start_study(self, study, raters):
        self.study, self.raters = study, raters
        self.served_tasks = [[rater.task] for rater in raters]

    def find_lease(self, task):
        return Lease.objects.filter(public_id=task["id"]).first()

    def get_task(self, index, age):
        """Return the latest task that was served to the annotator, or an earlier one."""
        return self.served_tasks[index][max(0, len(self.served_tasks[index]) - 1 - age)]

    def send_request(self, index, task, verb, refusals=(409,), **body):
        """Returns the key of `acknowledged` if the request is accepted."""
        rater, lease = self.raters[index], self.find_lease(task)
        status = rater.post(f"tasks/{task['id']}/{verb}", **body).status_code
        assert status in ((200, *refusals) if lease else (404,))
        self.record_task(index)
        return status == 200 and (rater.pseudonym, lease.task_id)

    def record_task(self, index):
        """Returns the task if it is new."""
        if (task := self.raters[index].task) and task["id"] != self.get_task(index, 0)["id"]:
            self.served_tasks[index].append(task)
            return task
        return None

    def forget_annotator(self, pseudonym):
        self.acknowledged = {
            key: row for key, row in self.acknowledged.items() if key[0] != pseudonym
        }

    @rule(index=annotator_indexes)
    def withdraw_answers(self, index):
        assert self.raters[index].post("tasks/withdraw").status_code == 200
        self.forget_annotator(self.raters[index].pseudonym)

    @rule(index=annotator_indexes)
    def claim_task(self, index):
        self.raters[index].fetch_task()
        self.record_task(index)

    @rule(index=annotator_indexes, age=st.integers(0, 2))
    def undo_answer(self, index, age):
        if key := self.send_request(index, self.get_task(index, age), "undo"):
            self.acknowledged.pop(key, None)

    @rule(index=annotator_indexes, age=task_ages)
    def skip_task(self, index, age):
        self.send_request(index, self.get_task(index, age), "skip")

    @rule()
    def expire_leases(self):
        expire_leases(self.study)

    @rule(index=annotator_indexes)
    def exclude_or_reinstate(self, index):
        participant = statuses.find_participant(self.study, self.raters[index].pseudonym)
        if participant.status == "withdrawn":
            return
        if participant.exclusion_reason:
            statuses.reinstate_participant(participant, SYSTEM)
        else:
            statuses.exclude_participant(participant, "Testing", SYSTEM)

    @rule()
    def close_or_reopen(self):
        lifecycle.apply_transition(self.study, "open" if self.study.state == "closed" else "close")

    @invariant()
    def check_stored_answers_equal_acknowledged(self):
        rows = self.study.answers.exclude(status="undone").exclude(task=None)
        rows = rows.values_list("participant__annotator__pseudonym", "task", "values")
        assert {(name, task): values for name, task, values in rows} == self.acknowledged
        assert len(rows) == len(self.acknowledged)

    @invariant()
    def check_each_slot_is_open_or_has_one_holder(self):
        live = self.study.leases.filter(state__in=[Lease.State.HELD, Lease.State.ANSWERED])
        taken = [*live.exclude(slot=None).values_list("slot", flat=True)]
        free = [*self.study.slots.exclude(queue_position=None).values_list("pk", flat=True)]
        slot_count = self.study.slots.exclude(state=AnswerSlot.State.CANCELLED).count()
        assert len({*taken, *free}) == len(taken) + len(free) == slot_count
        assert slot_count == lifecycle.get_progress(self.study).required_answer_count
        counted = self.study.answers.filter_counted()
        assert not counted.filter(lease__slot=None) | counted.exclude(participant__status="active")

    def check_final_state(self):
        """New annotators can complete the study, and then each task has exactly its answers."""
        lifecycle.apply_transition(self.study, "open")
        expire_leases(self.study)
        for _ in range(self.study.answers_per_task):
            self.answer_remaining_tasks()
        pairs = list(self.study.answers.filter_counted().values_list("task", "participant"))
        assert len(set(pairs)) == len(pairs)
        answer_counts = Counter(task for task, _ in pairs)
        required_counts = dict(self.study.tasks.values_list("pk", "required_answer_count"))
        assert answer_counts == Counter(required_counts)
        for task in self.study.tasks.filter_answerable():
            assert answer_counts[task.pk] == self.study.answers_per_task

    def teardown(self):
        try:
            self.check_final_state()
        finally:
            transaction.savepoint_rollback(self.savepoint)
