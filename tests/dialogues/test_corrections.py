"""Replacing, correcting, renaming and deleting what a dataset holds."""

import io
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from annotation import maintenance
from annotation.models import Lease, Study
from annotation.studies import design, extension, rebuilding
from annotation.studies.redesign import StudyEdit, redesign_study
from core.actors import SYSTEM
from core.exceptions import ConflictError, UserError
from core.jobs import queue
from core.models import Grant, Role
from corpus.schemas import SplitOptions
from corpus.splits import split_dataset
from crowd.publication import publish_study
from crowd.schemas import PublishOptions
from dialogues import corrections, editing
from dialogues.editing import ItemChanges
from dialogues.files import InputFile
from dialogues.models import Dataset, ImportBatch, Item, Response
from dialogues.records import ItemContent, ItemRecord
from dialogues.storage import ExistingSystemError, WriteMode, store_records
from inference.generation.jobs import enqueue_generation
from inference.generation.recipes import Recipe
from reports.options import ScoreOptions
from reports.scoring import jobs as scoring
from tests.support.raters import Rater, complete_study
from tests.support.researchers import Researcher
from tests.support.samples import create_dataset, create_sample_study, run_job

FILE = InputFile("right.csv", b"right")
RIGHT_TEXTS = {f"i{index}": f"right {index}" for index in range(6)}


def store_responses(texts_by_key, system="poor", actor=SYSTEM, **mode):
    records = [
        ItemRecord(FILE, 1, key, None, [(system, text)]) for key, text in texts_by_key.items()
    ]
    return store_records("data", records, actor, mode=WriteMode(**mode))


def get_texts(system="poor"):
    responses = Response.objects.filter_usable().filter(system__name=system)
    return list(responses.order_by("item", "ordinal").values_list("text", flat=True))


def get_study_texts(study):
    texts = study.tasks.filter(task_responses__response__system__name="poor")
    return sorted(texts.values_list("task_responses__response__text", flat=True))


def run_command(*arguments):
    call_command(*arguments, stdout=(output := io.StringIO()))
    return output.getvalue()


def expire_heartbeats():
    for model in (ImportBatch, Study):
        model.objects.update(updated_at=timezone.now() - timedelta(minutes=1))


def test_different_responses_need_replace_or_add(dataset):
    stored_texts = get_texts()
    with pytest.raises(ExistingSystemError, match=r"--replace .* --add") as error:
        store_responses(RIGHT_TEXTS)
    assert (error.value.system_names, get_texts()) == (["poor"], stored_texts)
    assert store_responses({"i0": stored_texts[0]}).notes == []
    store_responses({"i0": "second"}, add=True)
    assert get_texts() == [stored_texts[0], "second", *stored_texts[1:]]


def test_replace_leaves_only_the_imported_responses(dataset):
    kept_response = Response.objects.get(system__name="poor", item__key="i1")
    summary = store_responses({"i0": "right", "i1": kept_response.text}, replace=True)
    assert summary.notes == ["Deleted 5 earlier responses."]
    assert get_texts() == ["right", kept_response.text]
    assert Response.objects.count() == 8
    kept_response.refresh_from_db()
    assert dataset.systems.get(name="poor").provenance["files"] == [FILE.get_provenance()]
    store_responses({"i0": "second"}, add=True)
    assert get_texts()[:2] == ["right", "second"]


def test_wrong_file_with_other_items_is_reported_and_can_be_pruned(db):
    create_dataset(systems=["poor"])
    records = [ItemRecord(FILE, 1, "new", ItemContent(("Hi",)), [("poor", "right")])]
    assert "poor keeps 6 earlier responses" in store_records("data", records, SYSTEM).notes[0]
    summary = store_records("data", records, SYSTEM, mode=WriteMode(replace=True))
    assert "Items with no responses: 6" in summary.notes[1]
    run_command("delete", "items", "data", "--without-responses", "--yes")
    assert list(Item.objects.values_list("key", "responses__text")) == [("new", "right")]


def test_update_changes_only_the_columns_that_the_file_has(dataset):
    Item.objects.update(metadata={"source": "web", "topic": "wrong"})
    records = [ItemRecord(FILE, 1, "i0", ItemContent(("Right",)), metadata={"topic": "pets"})]
    with pytest.raises(UserError, match="use --update"):
        store_records("data", records, SYSTEM)
    update = WriteMode(update=True)
    assert store_records("data", records, SYSTEM, mode=update).notes == ["Corrected 1 item."]
    item = Item.objects.get(key="i0")
    assert (item.context, item.target) == (["Right"], "I own object0.")
    assert item.metadata == {"source": "web", "topic": "pets"}
    assert store_records("data", records, SYSTEM, mode=update).notes == []
    records.append(ItemRecord(FILE, 2, "i0", ItemContent(("Other",))))
    with pytest.raises(UserError, match="different text in row 1"):
        store_records("data", records, SYSTEM, mode=update)


@pytest.mark.parametrize("options", [{}, {"sequential": True}], ids=["fixed", "sequential"])
def test_study_without_answers_follows(dataset, options):
    study = create_sample_study(dataset, **options)
    summary = store_responses(RIGHT_TEXTS, replace=True)
    assert summary.notes[-1] == "Studies rebuilt on the corrected texts: 'trial'."
    assert get_study_texts(study) == list(RIGHT_TEXTS.values())
    editing.delete_items(dataset, ["i0"], SYSTEM)
    assert get_study_texts(study) == list(RIGHT_TEXTS.values())[1:]
    task = Rater(study.link).task
    assert "right" in task["left"] + task["right"]


def answer_task(study):
    Rater(study.link).answer_tasks(limit=1)


def publish_to_crowd(study):
    publish_study(study, PublishOptions(on="link", reward="2", tasks_each=2, minutes=5), SYSTEM)


@pytest.mark.parametrize(
    ("use_study", "reason"),
    [
        (answer_task, "has answers"),
        (lambda study: Rater(study.link), "on an annotator's screen"),
        (publish_to_crowd, "offered to a crowd"),
    ],
)
def test_seen_texts_never_change(dataset, use_study, reason):
    use_study(study := create_sample_study(dataset))
    stored_texts, item = get_texts(), dataset.items.get(key="i0")
    for correct in (
        lambda: store_responses(RIGHT_TEXTS, replace=True),
        lambda: editing.correct_item(item, ItemChanges(context=["New"]), SYSTEM),
        lambda: editing.delete_items(dataset, ["i0"], SYSTEM),
        lambda: editing.delete_system(dataset, "poor", SYSTEM),
    ):
        with pytest.raises(ConflictError, match=rf"{reason} \('trial'\)"):
            correct()
    assert get_texts() == get_study_texts(study) == stored_texts
    assert dataset.items.get(key="i0").context == item.context


def test_judged_study_allows_other_corrections(dataset):
    complete_study(study := create_sample_study(dataset, sample=3, per_item=1))
    task_ids = list(study.tasks.values_list("pk"))
    editing.delete_items(dataset, [dataset.items.filter(tasks=None).first().key], SYSTEM)
    judged_item = study.tasks.first().item
    editing.correct_item(judged_item, ItemChanges(metadata={"topic": "pets"}), SYSTEM)
    assert (dataset.items.count(), list(study.tasks.values_list("pk"))) == (5, task_ids)


def test_study_follows_later_study_that_it_excludes(dataset):
    main = create_sample_study(dataset, name="main")
    pilot = create_sample_study(dataset, name="pilot", sample=2)
    redesign_study(main, StudyEdit(exclude_items_of=["pilot"]), SYSTEM)
    editing.delete_items(dataset, [pilot.tasks.first().item.key], SYSTEM)
    assert pilot.tasks.count() == 2
    assert not main.tasks.filter(item__in=pilot.tasks.values("item")).exists()


def test_attention_check_blocks_replacement(dataset):
    answer_task(study := create_sample_study(dataset, sample=3))
    response = Response.objects.filter(system__name="poor", item__tasks=None).first()
    study.attention_checks.create(related_response=response, unrelated_response=response)
    with pytest.raises(ConflictError, match="has answers"):
        editing.delete_items(dataset, [response.item.key], SYSTEM)


def test_unshared_study_is_only_counted(dataset, owner):
    Grant.objects.create(user=owner, dataset=dataset, role=Role.EDITOR)
    answer_task(create_sample_study(dataset, name="secret"))
    answer_task(create_sample_study(dataset, name="own", actor=owner))
    with pytest.raises(ConflictError, match=r"\('own', 1 not shared with you\)"):
        store_responses(RIGHT_TEXTS, actor=owner, replace=True)


def test_draft_that_cannot_follow_blocks_the_correction(dataset):
    study = create_sample_study(dataset, draft=True)
    with pytest.raises(ConflictError, match=r"needs 'poor'.*'trial'"):
        run_command("system", "delete", "data", "poor")
    with pytest.raises(ConflictError, match=r"without tasks.*'trial'"):
        editing.delete_items(dataset, list(RIGHT_TEXTS), SYSTEM)
    assert (len(get_study_texts(study)), dataset.items.filter_visible().count()) == (6, 6)


def test_claim_during_staging_aborts_the_correction(dataset, monkeypatch):
    study, stored_texts = create_sample_study(dataset), get_texts()

    def claim_task(rows):
        Rater(study.link)
        return [rows]

    monkeypatch.setattr(corrections, "iterate_batches", claim_task)
    with pytest.raises(ConflictError, match="screen"):
        store_responses(RIGHT_TEXTS, replace=True)
    assert get_texts() == get_study_texts(study) == stored_texts


def test_late_answer_to_replaced_text_is_not_stored(dataset):
    rater = Rater((study := create_sample_study(dataset)).link)
    expired_at = timezone.now() - timedelta(minutes=50)
    Lease.objects.update(started_at=expired_at - timedelta(minutes=10), expires_at=expired_at)
    store_responses(RIGHT_TEXTS, replace=True)
    rater.submit_answer()
    assert not study.answers.exists()


@pytest.mark.parametrize("recover", [maintenance.run_sweep, lambda: store_responses(RIGHT_TEXTS)])
def test_correction_interrupted_after_commit_is_completed(dataset, monkeypatch, recover):
    study = create_sample_study(dataset)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(rebuilding, "rebuild_in_order", lambda _: 1 / 0)
        store_responses(RIGHT_TEXTS, replace=True)
    assert get_texts() == list(RIGHT_TEXTS.values())
    assert Rater(study.link).task is None
    expire_heartbeats()
    recover()
    assert get_study_texts(study) == list(RIGHT_TEXTS.values())
    assert Response.objects.count() == 12


def test_plan_that_predates_a_correction_is_refused(dataset, monkeypatch):
    study = create_sample_study(dataset, sample=2)
    editing.delete_items(dataset, [dataset.items.filter(tasks=None).first().key], SYSTEM)
    with pytest.raises(ConflictError, match="try again"):
        extension.extend_study(study, extension.ExtensionOptions(items=4), SYSTEM)
    monkeypatch.setattr(
        design, "require_tasks", lambda *_: run_command("system", "rename", "data", "poor", "new")
    )
    with pytest.raises(ConflictError, match="just been corrected"):
        create_sample_study(dataset, name="late")


def test_running_job_blocks_corrections(dataset):
    job = enqueue_generation(dataset, "copy", Recipe(model="copy-a"))
    for arguments in (["delete", "data", "poor"], ["rename", "data", "poor", "new"]):
        with pytest.raises(ConflictError, match="Generating copy"):
            run_command("system", *arguments)
    queue.cancel_job(job)
    run_command("delete", "items", "data", "--id", "i0", "--yes")
    assert not dataset.jobs.exists()  # its chunks listed the deleted item


@pytest.mark.one_database
def test_scores_are_outdated_until_resumed(dataset):
    options = ScoreOptions(systems=["poor"], references="good")
    job = run_job(scoring.start_scoring(dataset, options, SYSTEM))
    store_responses({"i0": "new"}, "other")
    run_command("system", "delete", "data", "other")
    run_command("rename", "dataset", "data", "renamed")
    assert scoring.read_result(job, SYSTEM)["dataset"] == "renamed"
    assert "Outdated scores" in run_command("system", "rename", "renamed", "poor", "weak")
    job = dataset.jobs.get()
    assert scoring.read_result(job, SYSTEM) is None and "corrected" in job.error
    queue.resume_job(job, SYSTEM)
    assert "weak" in scoring.read_result(run_job(dataset.jobs.get()), SYSTEM)["systems"]
    editing.correct_item(Item.objects.first(), ItemChanges(context=["New"]), SYSTEM)
    assert scoring.read_result(job, SYSTEM) is None


def test_system_rename_changes_only_the_name_in_reports(dataset, admin):
    complete_study(create_sample_study(dataset, per_item=1, against="poor", sequential=True))
    paths = [f"/api/v1/studies/trial/{path}/" for path in ("report", "export")]
    expected = [admin.read_page(path).replace("poor", "weak") for path in paths]
    admin.call_api("patch", "datasets/data/systems/poor/", 409, name="good")
    admin.call_api("patch", "datasets/data/systems/poor/", name="weak")
    for path, text in zip(paths, expected, strict=True):
        assert admin.read_page(path).split(",") == text.split(",")


def test_system_of_transition_study_keeps_its_name(dataset):
    create_sample_study(dataset, "transition")
    for arguments in (["rename", "data", "trial", "new"], ["delete", "data", "trial"]):
        with pytest.raises(ConflictError, match="that study instead"):
            run_command("system", *arguments)


def test_dataset_rename_updates_its_splits(dataset):
    split_dataset(dataset, SplitOptions(kind="in-domain", shares=[1, 1, 1]), SYSTEM)
    with pytest.raises(ConflictError, match="already a dataset"):
        run_command("rename", "dataset", "data", "data-id-dev")
    run_command("rename", "dataset", "data", "new")
    system = Dataset.objects.get(name="data-id-dev").systems.first()
    assert system.provenance["split"]["of"] == "new"


def test_delete_command(dataset):
    create_sample_study(dataset)
    run_command("rename", "study", "trial", "pilot")
    with pytest.raises(UserError, match="--yes"):
        run_command("delete", "study", "pilot")
    with pytest.raises(ConflictError, match=r"1 study \('pilot'\)"):
        run_command("delete", "dataset", "data", "--yes")
    run_command("delete", "study", "pilot", "--yes")
    assert run_command("system", "delete", "data", "poor") == "Deleted poor and its 6 responses.\n"
    assert (dataset.systems.get().name, Response.objects.count()) == ("good", 6)
    run_command("delete", "dataset", "data", "--yes")
    assert not Dataset.objects.exists()


def test_item_api(dataset, admin):
    Item.objects.filter(key="i0").update(key="a/b.c")
    path = "datasets/data/items/a/b.c/"
    version = admin.call_api("get", path)["version"]
    turns = {"context": ["One", "Two"], "roles": ["user", "user"]}
    item = admin.call_api("patch", path, version=version, system_prompt="Be brief.", **turns)
    assert item.items() >= (turns | {"target": "I own object0."}).items()
    admin.call_api("patch", path, 409, version=version, target="Stale")
    for changes in (
        {"context": ["One"]},
        {"context": [], "roles": []},
        {"target": "\0"},
        {"id": 1},
    ):
        admin.call_api("patch", path, 400, **changes)
    assert admin.call_api("get", path)["version"] == item["version"]
    admin.call_api("delete", path)
    admin.call_api("get", path, 404)


def test_item_page_refuses_a_stale_tab(dataset):
    researcher, item = Researcher("ada", is_superuser=True), dataset.items.first()
    Item.objects.update(knowledge="Two\r\nlines")
    url = researcher.get("/datasets/data/correct/?item=i0").url
    stale_form = researcher.read_form(url)
    researcher.submit_form(url, turn_2="Welcome!", position_2=1)
    page = researcher.post(url, stale_form | {"target": "My unsaved text"}).text
    assert "has changed since you loaded it" in page and "My unsaved text" in page
    item.refresh_from_db()
    assert (item.context, item.roles) == (["Welcome!", "I like thing0."], None)
    assert (item.target, item.knowledge) == ("I own object0.", "Two\r\nlines")
