"""The ranking kind and question type, through the annotator API."""

import json
from collections import Counter
from itertools import combinations

import pytest
from django.core.management import call_command
from django.db import transaction

from annotation.kinds.ranking import iterate_stored_blocks
from annotation.models import Annotator, Study, TaskResponse
from annotation.participants.retraction import erase_responses
from annotation.studies.extension import ExtensionOptions, extend_study
from core.actors import SYSTEM
from core.exceptions import UserError
from crowd.recruitment.assignments import count_required_assignments
from dialogues.models import Response
from tests.crowd.helpers import publish_link, start_assignment
from tests.support import samples
from tests.support.rankings import (
    create_ranking_study,
    get_qualities,
    import_texts,
    make_texts,
    rank_by_quality,
)
from tests.support.raters import Rater, complete_study

pytestmark = pytest.mark.django_db

MERGED_TEXTS = [["0 same", "1 other", "0  same", "2 last"]]
EXERCISE = {
    "responses": ["1 fine", "0 best", "2 poor", "1 fair"],
    "right": {"quality": [2, 1, 4, 2]},
}


def list_blocks(study):
    return [(item_id, sorted(block)) for item_id, block in iterate_stored_blocks(study)]


def test_task_is_blind_and_ranks_are_stored_by_response():
    study = create_ranking_study(make_texts(4, 1))
    rater = Rater(study.link)
    assert len(rater.task["responses"]) == len(rater.task["html"]["responses"]) == 4
    assert not any(f'"{name}"' in json.dumps(rater.last_reply) for name in study.systems)
    ranks = [[3, 7.5, 7.5, 20][quality] for quality in get_qualities(rater.task)]
    assert rater.submit_answer({"quality": ranks}).status_code == 200
    assert study.answers.get().values == {"quality": [1, 2, 2, 4]}


def test_invalid_ranks_are_refused():
    rater = Rater(create_ranking_study(make_texts(3, 1)).link)
    for ranks in ([1, 2], [1, 2, 3, 4], [1, None, 2], [0, 1, 2], [True, 2, 3], "123", ["1"] * 3):
        assert "every reply" in rater.submit_answer({"quality": ranks}).json()["quality"][0]


def test_positions_are_balanced_within_and_across_tasks():
    study = create_ranking_study(make_texts(4, 4), per_item=2)
    extend_study(study, ExtensionOptions(per_item=4), SYSTEM)
    cells = Counter()
    for _ in range(4):
        tasks = Rater(study.link).answer_tasks(rank_by_quality)
        assert len({cell for task in tasks for cell in enumerate(get_qualities(task))}) == 16
        cells.update(cell for task in tasks for cell in enumerate(task["responses"]))
    assert len(cells) == 4 * 16


def test_identical_texts_are_merged():
    rows = [*MERGED_TEXTS, ["0 a", "0 a", "1 b", "1 b"], ["0 all"] * 4]
    study = create_ranking_study(rows, per_item=1)
    extend_study(study, ExtensionOptions(per_item=3), SYSTEM)
    assert (study.task_count, study.tasks.filter(is_automatic_tie=True).count()) == (2, 1)
    entries = TaskResponse.objects.filter(task__item__key="i0").order_by("position")
    assert list(entries.values_list("response__system__name", "duplicate_of")) == [
        *(("s0", None), ("s1", None), ("s3", None), ("s2", 0))
    ]
    tasks = [task for _ in range(3) for task in Rater(study.link).answer_tasks(rank_by_quality)]
    assert sorted(len(task["responses"]) for task in tasks) == [2, 2, 2, 3, 3, 3]
    assert len({task["responses"][0] for task in tasks}) == 5


def test_subsets_ignore_the_texts():
    distinct = create_ranking_study(make_texts(6, 10), responses_per_task=3)
    dataset = import_texts([["0 a", "0 a", "0 a", "1 b", "1 b", "2 c"]] * 10, "copies")
    merged = samples.create_sample_study(dataset, "ranking", "merged", responses_per_task=3)
    blocks = [[block for _, block in sorted(list_blocks(study))] for study in (distinct, merged)]
    assert blocks[0] == blocks[1]
    meetings = Counter(pair for block in blocks[0] for pair in combinations(block, 2))
    assert len(meetings) == 15 and set(meetings.values()) <= {3, 4, 5}


@pytest.mark.parametrize(("system_count", "size"), [(8, 8), (9, 5)])
def test_default_screen_size(system_count, size):
    assert (
        len(Rater(create_ranking_study(make_texts(system_count, 1)).link).task["responses"]) == size
    )


def test_size_is_set_by_command_and_copied():
    import_texts(make_texts(5, 2))
    call_command("create", "first", "--dataset=own", "--kind=ranking", "--responses-per-task=4")
    call_command("create", "copy", "--like=first")
    call_command("create", "pairs", "--like=first", "--kind=pairwise")
    call_command("edit", "first", "--responses-per-task=3")
    for name, size in (("first", 3), ("copy", 4), ("pairs", 2)):
        assert {len(block) for _, block in list_blocks(Study.objects.get(name=name))} == {size}


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("ranking", {"systems": ["s0", "s1"]}, "at least 3"),
        ("ranking", {"sequential": True}, "cannot be sequential"),
        ("pairwise", {"responses_per_task": 3}, "fixed number"),
        ("ranking", {"config": {"checks": [EXERCISE | {"responses": ["a"]}]}}, "2 to 8"),
        ("ranking", {"config": {"checks": [EXERCISE | {"right": {"quality": [1] * 4}}]}}, "same"),
    ],
)
def test_invalid_design_is_refused(kind, options, message):
    with pytest.raises(UserError, match=message):
        samples.create_sample_study(import_texts(make_texts(3, 1)), kind, **options)


@pytest.mark.parametrize("size", [None, 3])
def test_extension_adds_a_system_and_items_once(size):
    systems = ["s0", "s1", "s2", "s3"]
    study = create_ranking_study(
        make_texts(5, 12), systems=systems, sample=8, responses_per_task=size
    )
    options = ExtensionOptions(systems=["s4"], items=12)
    extend_study(study, options, SYSTEM)
    blocks = list_blocks(study)
    new_blocks = {item_id: block for item_id, block in blocks if "s4" in block}
    assert (len(blocks), len(new_blocks)) == (20, 12)
    assert {name for block in new_blocks.values() for name in block} == {*systems, "s4"}
    assert not extend_study(study, options, SYSTEM).describe_changes()
    assert list_blocks(study) == blocks


@pytest.mark.parametrize("system", ["s0", "s2"], ids=["original", "duplicate"])
def test_writer_of_merged_text_does_not_judge_it_and_can_erase_it(system):
    study = create_ranking_study(MERGED_TEXTS)
    writer = Rater(samples.create_sample_study(study.dataset, "rating", "earlier").link)
    responses = Response.objects.filter(system__name=system)
    responses.update(author=Annotator.objects.get(pseudonym=writer.pseudonym))
    assert Rater(study.link, writer.token).task is None
    Rater(study.link).answer_tasks(rank_by_quality)
    holder = Rater(study.link)
    with transaction.atomic():
        erase_responses(responses)
    assert holder.submit_answer(rank_by_quality(holder.task)).status_code == 409
    assert holder.fetch_task() is None
    assert study.answers.filter_counted().get().values == {"quality": [1, 2, 3]}


@pytest.mark.parametrize(
    ("ranks", "is_passed"), [([2, 1, 4, 3], True), ([1, 1, 4, 3], False), ([2, 1, 3, 4], False)]
)
def test_practice_needs_each_expected_preference(ranks, is_passed):
    rater = Rater(create_ranking_study(make_texts(3, 1), config={"practice": [EXERCISE]}).link)
    feedback = rater.submit_answer({"quality": ranks}).json()["feedback"]
    assert (feedback["passed"], feedback["right"]) == (is_passed, {"quality": [2, 1, 4, 2]})


@pytest.mark.parametrize("is_attentive", [True, False])
def test_checks_look_like_tasks(is_attentive):
    config = {"checks": [EXERCISE], "auto_checks": "quality", "check_every": 2}
    study = create_ranking_study(make_texts(4, 5), config=config)

    def choose_answer(task):
        topic = "".join(task["context"]).rstrip(".").rpartition(" ")[2]
        ranks = [int(text[0]) + 1 if topic in text else 9 for text in task["responses"]]
        return {"quality": ranks if is_attentive else [1] * 4}

    tasks = Rater(study.link).answer_tasks(choose_answer)
    assert {len(set(task["responses"])) for task in tasks} == {4}
    results = list(study.answers.filter(status="check").values_list("is_passed", flat=True))
    assert len(results) >= 4 and set(results) == {is_attentive}


def test_task_level_question_follows_the_ranking():
    questions = [
        {"key": "quality", "prompt": "Rank"},
        {"key": "why", "prompt": "?", "type": "text"},
    ]
    study = create_ranking_study(make_texts(3, 1), config={"questions": questions}, per_item=1)
    complete_study(study, lambda task: rank_by_quality(task) | {"why": "Shorter."})
    assert study.answers.get().values == {"quality": [1, 2, 3], "why": "Shorter."}


def test_preview_serves_tasks_of_any_size(admin_client):
    study = create_ranking_study([*MERGED_TEXTS, ["0 a", "0 a", "1 b", "1 b"]])
    url, sizes = f"/studies/{study.name}/try/", []
    task = admin_client.post(f"{url}join/").json()["task"]
    while task:
        sizes.append(len(task["responses"]))
        body = {"answer": rank_by_quality(task)}
        task = admin_client.post(f"{url}{task['id']}/answer/", body, "application/json").json()[
            "task"
        ]
    assert sorted(sizes) == [2, 3]


@pytest.mark.parametrize("is_rehearsal", [True, False])
def test_crowd_assignment_has_tasks_of_any_size(is_rehearsal):
    rows = [*MERGED_TEXTS, ["0 a", "0 a", "1 b", "1 b"], *make_texts(4, 1), ["0 all"] * 4]
    study = create_ranking_study(rows, per_item=2)
    assert count_required_assignments(study, tasks_each=3) == 2
    worker = start_assignment(publish_link(study, rehearse=is_rehearsal), "worker")
    tasks = worker.answer_tasks(rank_by_quality)
    assert sorted(len(task["responses"]) for task in tasks) == [2, 3, 4]
    assert worker.last_reply["completion"]
