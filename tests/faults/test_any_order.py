"""Invariants under any sequence of annotator and researcher actions."""

import io
from functools import partial
from itertools import count
from random import Random
from zipfile import ZipFile

import pytest
from django.db import connection
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule, run_state_machine_as_test

from annotation.kinds import get_kind, get_kinds
from annotation.models import ChatTurn
from annotation.quality import adjudication
from annotation.studies import extension
from core.actors import SYSTEM
from reports import exports
from reports.options import EXPORT_EXTENSIONS, ExportOptions
from tests.faults import studies
from tests.faults.machines import (
    ANNOTATOR_COUNT,
    MAX_PER_ITEM,
    StudyMachine,
    annotator_indexes,
    task_ages,
)
from tests.support import samples
from tests.support.chats import fail_replies
from tests.support.judgements import parse_csv
from tests.support.raters import Rater, prefer_word

ITEM_COUNT = 4
CHECK = {"context": ["Check"], "responses": ["smooth", "curt"], "right": {"naturalness": "a"}}
CONFIG = {"checks": [CHECK], "auto_checks": "naturalness", "check_every": 3}
has_bots = precondition(lambda machine: machine.kind.has_bots)


def export_study(study, format, rows="counted"):
    exports.export_study(
        study, ExportOptions(format=format, rows=rows), file := io.BytesIO(), SYSTEM
    )
    if EXPORT_EXTENSIONS[format] != "zip":
        return file.getvalue()
    with ZipFile(file) as archive:
        return b"".join(map(archive.read, archive.namelist()))


class ChainMachine(StudyMachine):
    """The same people write texts in one study, and compare texts in another with checks."""

    def __init__(self):
        super().__init__()
        self.text_numbers = count()
        dataset = samples.create_dataset(count=ITEM_COUNT, systems=["good"])
        self.writing_study = samples.create_sample_study(dataset, "transition", "texts", per_item=1)
        self.writers = [Rater(self.writing_study.link) for _ in range(ANNOTATOR_COUNT)]
        self.written = [[] for _ in self.writers]  # each person's tasks and texts
        self.retracted_texts = set()
        for index in [*range(ANNOTATOR_COUNT), 0]:
            self.write_text(index)
        study = samples.create_sample_study(
            dataset, systems=["good", "texts"], per_item=2, config=CONFIG
        )
        raters = [
            Rater(samples.invite_annotator(study, f"Person {index}").link, writer.token)
            for index, writer in enumerate(self.writers)
        ]
        self.start_study(study, raters)
        self.ruled_votes = {}  # by task

    def record_task(self, index):
        task = super().record_task(index)
        assert not any(text in str(task) for text in self.retracted_texts)

    @rule(index=annotator_indexes)
    def write_text(self, index):
        if task := self.writers[index].fetch_task():
            text = f"A curt text, number {next(self.text_numbers)} of person {index}."
            assert self.writers[index].submit_answer({"text": text}).status_code == 200
            self.written[index].append((task, text))

    @rule(index=annotator_indexes)
    def undo_text(self, index):
        if (
            self.written[index]
            and self.writers[index].undo_answer(self.written[index][-1][0]).status_code == 200
        ):
            self.retracted_texts.add(self.written[index].pop()[1])

    @rule(index=annotator_indexes)
    def withdraw_texts(self, index):
        self.writers[index].post("tasks/withdraw")
        self.retracted_texts |= {text for _, text in self.written[index]}
        self.written[index].clear()

    @rule(index=annotator_indexes, age=task_ages, label=st.sampled_from("ab"))
    def answer_task(self, index, age, label):
        task, word = self.get_task(index, age), {"a": "smooth", "b": "curt"}[label]
        key = self.send_request(index, task, "answer", answer=(answer := prefer_word(word, task)))
        if key and key[1]:  # an attention check has no task
            values = dict.fromkeys(answer, label)
            assert self.acknowledged.setdefault(key, values) == values

    @rule()
    def create_disagreement(self):
        """Everyone answers, so that disputes and checks are reached within a short run."""
        for index, label in enumerate("aba"):
            self.answer_task(index, 0, label)

    @rule()
    def skip_checks(self):
        for index, rater in enumerate(self.raters):
            self.claim_task(index)
            if rater.task and self.find_lease(rater.task).task_id is None:
                self.skip_task(index, 0)

    @rule(per_item=st.sampled_from([None, MAX_PER_ITEM]))
    def extend_study(self, per_item):
        state = self.study.state
        extension.extend_study(
            self.study, extension.ExtensionOptions(per_item=per_item, systems=["texts"]), SYSTEM
        )
        assert self.study.state == state

    @rule()
    def adjudicate_disputes(self):
        for dispute in adjudication.list_disputes(self.study):
            adjudication.save_ruling(self.study, dispute, adjudication.Ruling(label="tie"), SYSTEM)
            self.ruled_votes[dispute] = adjudication.get_votes(self.study, dispute)

    @rule()
    def export_tables(self):
        header, *rows = parse_csv(consensus := export_study(self.study, "csv", "consensus"))
        for row in (dict(zip(header, row, strict=True)) for row in rows):
            dispute = adjudication.Dispute(int(row["task"]), row["question"])
            if row["basis"] == "adjudicated":
                assert self.ruled_votes[dispute] == adjudication.get_votes(self.study, dispute)
        self.assert_no_retracted_text(consensus, export_study(self.writing_study, "otters"))

    def assert_no_retracted_text(self, *files):
        assert not [
            text for text in self.retracted_texts for file in files if text.encode() in file
        ]

    @invariant()
    def check_exports_omit_retracted_texts(self):
        if self.retracted_texts:
            self.assert_no_retracted_text(
                *(export_study(study, "jsonl", "all") for study in (self.writing_study, self.study))
            )

    @invariant()
    def check_nobody_is_given_own_text(self):
        for index, tasks in enumerate(self.served_tasks):
            assert f"of person {index}." not in str(tasks)

    @invariant()
    def check_skipped_checks_are_not_counted_as_served(self):
        for participant in self.study.participants.filter(status="active"):
            served = participant.leases.filter(task=None, state__in=["held", "answered"])
            assert participant.check_count == served.count()

    def answer_remaining_tasks(self):
        Rater(self.study.link).answer_tasks()

    def check_final_state(self):
        super().check_final_state()
        if self.retracted_texts:
            self.assert_no_retracted_text(export_study(self.writing_study, "release"))


class KindMachine(StudyMachine):
    """A study of any kind, with every question type that it can ask and a questionnaire."""

    def __init__(self, kind_name):
        super().__init__()
        self.kind, self.rng = get_kind(kind_name), Random(0)
        study = studies.create_study(studies.create_dialogues(3), kind_name)
        raters = [studies.StudyRater(study, self.rng) for _ in range(ANNOTATOR_COUNT)]
        self.start_study(study, raters)
        self.pseudonyms = {rater.pseudonym for rater in raters}  # of those who have not withdrawn
        self.flags, self.messages = set(), set()  # each a pseudonym, a task and a value

    def forget_annotator(self, pseudonym):
        super().forget_annotator(pseudonym)
        self.pseudonyms.discard(pseudonym)
        for rows in (self.flags, self.messages):
            rows -= {row for row in rows if row[0] == pseudonym}

    def answer_remaining_tasks(self):
        studies.StudyRater(self.study, self.rng).answer_randomly(limit=100)

    @rule(index=annotator_indexes, age=task_ages, seed=st.integers(0, 1))
    def answer_task(self, index, age, seed):
        task, has_reply = self.get_task(index, age), True
        refusals = [409]
        if self.kind.has_bots:
            chat = self.raters[index].read_messages(task)
            has_reply = len(chat.get("messages", [])) > 1
            text = chat["response"]["text"] if has_reply else studies.TURN_MARKER + " No reply"
            task = task | {"response": text}
            refusals += [400] if chat.get("pending") or not has_reply else []
        sent, values = studies.draw_answer(task, Random(seed))
        key = self.send_request(index, task, "answer", refusals, answer=sent)
        if key and has_reply:  # a chat whose first reply failed ends with no answer
            assert self.acknowledged.setdefault(key, values) == values

    @rule()
    def complete_held_tasks(self):
        """Everyone answers, so that a short run has answers to undo, exclude and withdraw."""
        for index in range(ANNOTATOR_COUNT):
            if self.kind.has_bots:
                self.send_message(index, 0, "first")
                self.reply_to_messages(False)
            self.answer_task(index, 0, index % 2)

    @rule(index=annotator_indexes, age=task_ages)
    def flag_task(self, index, age):
        task = self.get_task(index, age)
        if key := self.send_request(index, task, "flag", comment="Broken"):
            self.flags.add((*key, task["id"]))

    @has_bots
    @rule(index=annotator_indexes, age=task_ages, id=st.sampled_from(["first", "second", "third"]))
    def send_message(self, index, age, id):
        rater, task = self.raters[index], self.get_task(index, age)
        lease, status = self.find_lease(task), rater.send_message(id, task, id=id).status_code
        assert status in ((200, 409) if lease else (404,))
        if status == 200:
            self.messages.add((rater.pseudonym, lease.task_id, id))

    @has_bots
    @rule(should_fail=st.booleans())
    def reply_to_messages(self, should_fail):
        fail_replies() if should_fail else studies.store_replies()

    @rule()
    def extend_study(self):
        extension.extend_study(
            self.study, extension.ExtensionOptions(per_item=MAX_PER_ITEM), SYSTEM
        )

    @invariant()
    def check_stored_feedback_equals_acknowledged(self):
        name = "participant__annotator__pseudonym"
        flags = self.study.flags.values_list(f"lease__{name}", "lease__task", "lease__public_id")
        turns = ChatTurn.objects.values_list(
            f"conversation__{name}", "conversation__task", "content"
        )
        assert sorted(flags) == sorted(self.flags) and sorted(turns) == sorted(self.messages)
        names = self.study.questionnaire_answers.values_list(name, flat=True)
        assert sorted(names) == sorted(self.pseudonyms)

    def check_final_state(self):
        super().check_final_state()
        header, *rows = parse_csv(export_study(self.study, "csv"))
        exported = {(row[header.index("annotator")], row[header.index("task")]) for row in rows}
        assert len(exported) == self.study.answers.filter_counted().count()


def run_machine(create_machine, share):
    """Run `share` of the usual number of cases. PostgreSQL repeats the queries of the search on
    SQLite, so it runs half as many."""
    example_count = share * settings().max_examples / (1 if connection.vendor == "sqlite" else 2)
    search_settings = settings(max_examples=max(2, round(example_count)), stateful_step_count=40)
    run_state_machine_as_test(create_machine, settings=search_settings)


def test_chained_studies_keep_invariants_in_any_order(db):
    run_machine(ChainMachine, 1 / 4)


@pytest.mark.parametrize("kind", get_kinds())
def test_study_keeps_invariants_in_any_order(db, kind):
    run_machine(partial(KindMachine, kind), 1 / 5 if get_kind(kind).has_bots else 1 / 15)
