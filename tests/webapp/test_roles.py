"""Each request succeeds for its role and is refused for the next lower one.

The two requests differ only in the role, so a missing check fails a test. The crowd's actions are
in `tests/crowd`.
"""

import io
from typing import NamedTuple

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import resolve

from annotation.models import Study
from annotation.participants import statuses
from annotation.quality import adjudication
from core.actors import SYSTEM
from core.jobs import queue
from core.models import Grant, Role
from dialogues import graphs, uploads
from dialogues.files import InputFile
from dialogues.imports import ImportOptions, import_files
from dialogues.models import Dataset
from inference.generation import jobs
from inference.generation.forms import get_default_template_text
from inference.generation.recipes import Recipe
from tests.support import samples
from tests.support.chats import create_bot
from tests.support.raters import Rater
from tests.support.researchers import Researcher
from tests.support.routes import RouteFixture, list_routes
from tests.webapp.test_access import dump_database

VIEWER, EDITOR, OWNER, ADMINISTRATOR = *Role, Role.OWNER + 1
ITEMS = b"context\nA new item\n"
TRAITS = b"I have a cat.\nI have a dog.\n"
DIALOGUE = b"1 your persona: i swim.\n2 partner's persona: i read.\n3 hi\thello\n"
PAIR_MINING_BODY = {"dataset": "data", "count": 1, "least_hops": 1, "most_hops": 5, "seed": 0}
TRAINING_BODY = {"architecture": "gpt2", "system": "new", "references": "good"}
EXTRACTION_BODY = {"into": "shifts", "system": "new", "threshold": "2", "model": "roberta-base"}
PUBLISH_BODY = {"on": "link", "reward": "3", "tasks_each": 2, "minutes": 5}
RULING_BODY = {"task": "{task}", "question": "naturalness", "label": "a"}
STUDY, DATASET = "/studies/trial/", "/datasets/data/"
API_STUDY, API_DATASET = f"/api/v1{STUDY}", f"/api/v1{DATASET}"


class Case(NamedTuple):
    role: int
    method: str
    url: str
    body: dict = {}


def make_post(role, url, /, **body):
    return Case(role, "post", url, body)


API_CASES = [
    make_post(EDITOR, "/api/v1/datasets/", name="data", files=ITEMS),
    make_post(EDITOR, "/api/v1/pairs/", graph="animals", files=TRAITS, **PAIR_MINING_BODY),
    make_post(EDITOR, "/api/v1/studies/", name="new", dataset="data", kind="rating"),
    make_post(EDITOR, "/api/v1/jobs/{training}/cancel/"),
    make_post(EDITOR, "/api/v1/jobs/{cancelled}/resume/"),
    make_post(EDITOR, f"{API_DATASET}generate/", system="copy", model="copy-b"),
    make_post(EDITOR, f"{API_DATASET}bots/", name="new", model="scripted:good"),
    make_post(EDITOR, f"{API_DATASET}bots/private-bot/messages/", content="Hello"),
    make_post(EDITOR, f"{API_DATASET}train/", **TRAINING_BODY),
    make_post(EDITOR, f"{API_DATASET}score/", references="good"),
    make_post(EDITOR, f"{API_DATASET}corpus/"),
    make_post(EDITOR, f"{API_DATASET}split/", kind="in-domain"),
    make_post(EDITOR, "/api/v1/datasets/chats/comparable/", **EXTRACTION_BODY),
    make_post(OWNER, f"{API_DATASET}access/", username="third", role="viewer"),
    Case(OWNER, "delete", "/api/v1/datasets/chats/"),
    Case(OWNER, "patch", "/api/v1/datasets/chats/", {"name": "talks"}),
    Case(EDITOR, "patch", "/api/v1/datasets/chats/items/{item_key}/", {"knowledge": "New"}),
    Case(EDITOR, "delete", "/api/v1/datasets/chats/items/{item_key}/"),
    Case(EDITOR, "patch", "/api/v1/datasets/chats/systems/human/", {"name": "people"}),
    Case(EDITOR, "delete", "/api/v1/datasets/chats/systems/human/"),
    make_post(EDITOR, "/api/v1/datasets/chats/prune/"),
    Case(OWNER, "delete", "/api/v1/models/private-model/"),
    Case(ADMINISTRATOR, "delete", "/api/v1/graphs/animals/"),
    Case(EDITOR, "patch", API_STUDY, {"config": {"title": "New"}}),
    Case(OWNER, "delete", "/api/v1/studies/draft/"),
    make_post(EDITOR, "/api/v1/studies/draft/open/"),
    make_post(EDITOR, f"{API_STUDY}pause/"),
    make_post(EDITOR, f"{API_STUDY}judges/", name="new", model="owner/model"),
    Case(EDITOR, "delete", f"{API_STUDY}judges/private-judge/"),
    make_post(EDITOR, f"{API_STUDY}close/"),
    make_post(EDITOR, f"{API_STUDY}extend/", per_item=3),
    make_post(EDITOR, f"{API_STUDY}replace-link/"),
    make_post(EDITOR, f"{API_STUDY}invitations/", name="Grace"),
    make_post(EDITOR, f"{API_STUDY}disagreements/", **RULING_BODY),
    make_post(EDITOR, API_STUDY + "annotators/{active}/exclude/", reason="Test"),
    make_post(EDITOR, API_STUDY + "annotators/{excluded}/reinstate/"),
    make_post(OWNER, API_STUDY + "annotators/{active}/erase/"),
    make_post(OWNER, f"{API_STUDY}access/", username="third", role="viewer"),
    make_post(OWNER, "/api/v1/studies/draft/publish/", confirm=True, **PUBLISH_BODY),
    make_post(EDITOR, f"{API_STUDY}crowd/", action="approve", ids=["{submission}"]),
    make_post(ADMINISTRATOR, "/api/v1/destinations/", name="new", url="{webhook}", all=True),
    make_post(ADMINISTRATOR, "/api/v1/destinations/hook/test/"),
    Case(ADMINISTRATOR, "delete", "/api/v1/destinations/hook/"),
]
QUESTIONNAIRE_FORM = {
    "questionnaire-TOTAL_FORMS": 1,
    "questionnaire-INITIAL_FORMS": 0,
    "questionnaire-0-key": "job",
    "questionnaire-0-prompt": "What is your job?",
    "questionnaire-0-type": "text",
}
CHAT_LIMITS = {"min_reply_seconds": 1, "max_message_length": 50, "max_messages_per_minute": 5}
PAGE_CASES = [
    make_post(EDITOR, "/upload/{upload}/", dataset="data", is_addition="on", column0="context"),
    make_post(EDITOR, "/graphs/animals/", traits=TRAITS, **PAIR_MINING_BODY),
    make_post(ADMINISTRATOR, "/graphs/animals/", delete=""),
    make_post(EDITOR, f"{DATASET}new-study/", name="new", preset="likert", systems="good"),
    make_post(EDITOR, f"{DATASET}generate/", system="copy", model="copy-b", template="{prompt}"),
    make_post(EDITOR, DATASET + "generate/{cancelled}/", change="resume"),
    make_post(EDITOR, f"{DATASET}bots/", name="new", model="scripted:good"),
    make_post(EDITOR, f"{DATASET}bots/private-bot/", content="Hello"),
    make_post(EDITOR, f"{DATASET}train/", **TRAINING_BODY),
    make_post(EDITOR, DATASET + "train/{training}/", change="cancel"),
    make_post(OWNER, f"{DATASET}train/", delete="private-model"),
    make_post(EDITOR, f"{DATASET}scores/", references="good"),
    make_post(EDITOR, DATASET + "scores/{scoring}/", change="cancel"),
    make_post(EDITOR, f"{DATASET}corpus/", graph=""),
    make_post(EDITOR, DATASET + "corpus/{corpus}/", change="cancel"),
    make_post(EDITOR, f"{DATASET}split/", kind="in-domain", name="part", shares="1, 1, 1", seed=0),
    make_post(EDITOR, "/datasets/chats/shifts/", **EXTRACTION_BODY),
    make_post(EDITOR, DATASET + "shifts/{shifts}/", change="cancel"),
    make_post(OWNER, f"{DATASET}access/", username="third", role="viewer"),
    make_post(OWNER, "/datasets/chats/delete/"),
    make_post(OWNER, "/datasets/chats/correct/", action="rename", name="talks"),
    make_post(EDITOR, "/datasets/chats/correct/", action="delete-system", system="human"),
    make_post(EDITOR, "/datasets/chats/items/{item_id}/", delete=""),
    make_post(EDITOR, "/studies/draft/change/", action="open"),
    *(
        make_post(EDITOR, f"{STUDY}change/", action=action)
        for action in ("pause", "close", "close-when-idle", "replace-link", "shut-link")
    ),
    make_post(OWNER, "/studies/draft/change/", action="delete"),
    make_post(EDITOR, f"{STUDY}extend/", per_item=3),
    make_post(EDITOR, f"{STUDY}judges/", action="start", name="new", model="owner/model"),
    make_post(EDITOR, f"{STUDY}judges/", action="delete", judge="private-judge"),
    make_post(EDITOR, f"{STUDY}edit/", name="renamed"),
    make_post(EDITOR, f"{STUDY}wording/", title="New", instructions="New", consent="New"),
    make_post(EDITOR, f"{STUDY}wording/language/", language="de"),
    make_post(EDITOR, f"{STUDY}wording/questionnaire/", **QUESTIONNAIRE_FORM),
    make_post(EDITOR, f"{STUDY}checks/", check_every=5),
    make_post(EDITOR, "/studies/talk/chat/", min_turns=1, max_turns=2, **CHAT_LIMITS),
    make_post(EDITOR, f"{STUDY}annotators/", names="Grace"),
    make_post(EDITOR, STUDY + "annotators/{active}/", action="exclude", reason="Test"),
    make_post(EDITOR, STUDY + "annotators/{excluded}/", action="reinstate"),
    make_post(OWNER, STUDY + "annotators/{active}/", action="erase"),
    make_post(EDITOR, f"{STUDY}disagreements/", **RULING_BODY),
    make_post(OWNER, f"{STUDY}access/", username="third", role="viewer"),
    make_post(OWNER, "/studies/draft/crowd/publish/", mode="live", agreed=1_800, **PUBLISH_BODY),
    make_post(EDITOR, f"{STUDY}crowd/", action="approve", ids="{submission}"),
    make_post(EDITOR, STUDY + "crowd/{submission}/", action="approve", ids="{submission}"),
    make_post(ADMINISTRATOR, "/notifications/", name="new", url="{webhook}", account="third"),
    make_post(ADMINISTRATOR, "/notifications/", test="hook"),
    make_post(ADMINISTRATOR, "/notifications/", remove="hook"),
    make_post(ADMINISTRATOR, "/team/", invite=""),
    make_post(ADMINISTRATOR, "/team/", reset="third"),
    make_post(ADMINISTRATOR, "/team/", disable="third"),
]
READ_CASES = [
    Case(role, "get", url)
    for role, urls in {
        VIEWER: [
            *(f"{API_STUDY}{path}" for path in ("", "report/", "export/", "warnings/")),
            *(f"{API_DATASET}{path}" for path in ("", "items/", "leakage/?with=chats")),
            *(f"{STUDY}{path}" for path in ("", "report/", "export/", "try/")),
            *(f"{DATASET}{path}" for path in ("", "scores/", "corpus/", "leakage/?with=chats")),
            *(f"{prefix}answers/" for prefix in (STUDY, API_STUDY)),
            "/api/v1/jobs/{training}/",
            f"{API_DATASET}failures/",
            *(
                f"{API_STUDY}judges/{path}"
                for path in ("", "private-judge/", "private-judge/votes/")
            ),
            f"{STUDY}judges/",
        ],
        EDITOR: [
            *(f"{API_STUDY}{path}/" for path in ("invitations", "annotators", "crowd")),
            *(f"{API_STUDY}{path}/" for path in ("submissions", "ledger")),
            *(f"{API_STUDY}{path}/" for path in ("flags", "questionnaire")),
            *(f"{STUDY}{path}/" for path in ("flags", "questionnaire")),
            f"{DATASET}new-study/preview/?preset=likert",
            *(f"{STUDY}{path}/" for path in ("close", "crowd", "crowd/{submission}")),
        ],
        OWNER: [f"{API_STUDY}access/", f"{API_DATASET}access/", f"{STUDY}crowd/publish/"],
        ADMINISTRATOR: ["/notifications/", "/api/v1/destinations/"],
    }.items()
    for url in urls
]
# These belong to annotators or to the account itself, or only list what the account can see.
ROLELESS_PREFIXES = (
    *("/s/", "/c/", "/withdraw/", "/rehearsal/", "/api/v1/tasks/", "/api/v1/join/"),
    *("/api/v1/arrive/", "/healthz", "/sign-", "/welcome/", "/account/", "/api/v1/token/"),
    *("/api/v1/schema/", "/plan/", "/api/v1/plan/", "/agreement/", "/api/v1/agreement/"),
    *("/studies/%(name)s/try/", "/api/v1/graphs/%(graph)s/path/", "/api/v1/jobs/%(id)s/"),
)
ROLELESS_ROUTES = {
    *("/", "/datasets/", "/upload/", "/graphs/"),
    *("/api/v1/jobs/", "/api/v1/graphs/", "/api/v1/models/"),
}


@pytest.fixture
def member(db):
    return Researcher("member")


@pytest.fixture
def placeholders(owner, member, webhook):
    """Create one object of each kind, and return the values for the cases' placeholders."""
    dataset = samples.create_dataset(actor=owner)
    site = RouteFixture(owner, dataset)
    User.objects.create(username="third")
    webhook.add_destination()
    samples.create_sample_study(dataset, name="draft", draft=True, per_item=2, actor=owner)
    import_files(
        [InputFile("chats.txt", DIALOGUE + DIALOGUE.replace(b"swim", b"ski"))],
        ImportOptions(name="chats", format="personachat"),
        owner,
    )
    create_bot(dataset, "talker")
    samples.create_sample_study(dataset, "chat", "talk", owner)
    graphs.import_graph("animals.csv", io.BytesIO(b"cat,IsA,pet\ndog,IsA,pet\n"), SYSTEM)
    excluded = Rater(site.study.link).pseudonym
    statuses.exclude_participant(statuses.find_participant(site.study, excluded), "Test", SYSTEM)
    queue.cancel_job(
        cancelled := jobs.enqueue_generation(dataset, "stopped", Recipe(model="copy-a"))
    )
    dataset.jobs.filter(pk__in=[site.scoring.pk, site.corpus.pk]).update(
        state="running", private_to=member.user
    )
    return {
        **{name: getattr(site, name).pk for name in ("training", "scoring", "corpus", "shifts")},
        "webhook": webhook.url,
        "cancelled": cancelled.pk,
        "item_id": (item := Dataset.objects.get(name="chats").items.first()).pk,
        "item_key": item.key,
        "prompt": get_default_template_text(dataset),
        "submission": site.submission.pk,
        "task": adjudication.list_disputes(site.study)[0].task,
        "active": site.rater.pseudonym,
        "excluded": excluded,
        "upload": uploads.save_upload(member.user, [InputFile("items.csv", ITEMS)]),
    }


def assign_role(user, role):
    """Give `user` this role on every dataset and study; 0 is no role."""
    User.objects.filter(pk=user.pk).update(is_superuser=role == ADMINISTRATOR)
    user.grants.all().delete()
    for field, model in (("dataset", Dataset), ("study", Study)) if role else ():
        for shared_object in model.objects.all():
            Grant.objects.create(user=user, role=min(role, OWNER), **{field: shared_object})


def fill_value(value, placeholders):
    if isinstance(value, bytes):
        return SimpleUploadedFile("sent.csv" if value == ITEMS else "sent.txt", value)
    if isinstance(value, list):
        return [fill_value(element, placeholders) for element in value]
    return value.format_map(placeholders) if isinstance(value, str) else value


def send_as(role, client, case, placeholders):
    """Return the response and whether the request changed the database, then roll it back."""
    url = case.url.format_map(placeholders)
    body = {name: fill_value(value, placeholders) for name, value in case.body.items()}
    is_json = url.startswith("/api/") and "files" not in body and case.method != "get"
    with transaction.atomic():
        assign_role(client.user, role)
        rows_before = dump_database()
        options = {"content_type": "application/json"} if is_json else {}
        response = getattr(client, case.method)(url, body or None, **options)
        has_changed = dump_database() != rows_before
        transaction.set_rollback(True)
    return response, has_changed


@pytest.mark.one_database
@pytest.mark.parametrize("cases", [API_CASES, PAGE_CASES], ids=["api", "pages"])
def test_write_needs_its_role(member, placeholders, subtests, cases):
    for case in cases:
        with subtests.test(f"{case.method} {case.url} {case.body}"):
            response, has_changed = send_as(case.role - 1, member, case, placeholders)
            assert response.status_code >= 400 or response.context["form"].errors
            assert not has_changed
            response, has_changed = send_as(case.role, member, case, placeholders)
            assert response.status_code < 400, response.text
            assert has_changed


def test_read_needs_its_role(member, placeholders, subtests):
    for case in READ_CASES:
        with subtests.test(case.url):
            rejected_response, _ = send_as(case.role - 1, member, case, placeholders)
            allowed_response, _ = send_as(case.role, member, case, placeholders)
            expected_refusal = 404 if case.role == VIEWER else 403
            assert (rejected_response.status_code, allowed_response.status_code) == (
                expected_refusal,
                200,
            )


def test_page_offers_only_permitted_controls(member, placeholders, subtests):
    controls = [
        (EDITOR, "/", "/datasets/data/new-study/"),
        (EDITOR, STUDY, "/studies/trial/wording/"),
        (OWNER, STUDY, "/studies/trial/access/"),
        (ADMINISTRATOR, f"{DATASET}generate/", 'name="endpoint"'),
    ]
    for role, url, control in controls:
        with subtests.test(control):
            case = Case(role, "get", url)
            pages = [
                send_as(tested_role, member, case, placeholders)[0].text
                for tested_role in (role - 1, role)
            ]
            assert [control in page for page in pages] == [False, True]


def test_trained_model_is_offered_for_editable_datasets(member, placeholders):
    assign_role(member.user, VIEWER)
    member.user.grants.filter(dataset__name="chats").update(role=EDITOR)
    targets = member.get(f"{DATASET}train/{placeholders['training']}/").context["target_datasets"]
    assert [dataset.name for dataset in targets] == ["chats"]


def test_every_route_has_a_case():
    class DefaultPlaceholders(dict):
        def __missing__(self, key):
            return 1

    def resolve_route(url):
        return resolve(url.partition("?")[0]).route

    tested = {
        resolve_route(case.url.format_map(DefaultPlaceholders()))
        for case in API_CASES + PAGE_CASES + READ_CASES
    }
    untested = [
        route
        for route in set(list_routes()) - ROLELESS_ROUTES
        if not route.startswith(ROLELESS_PREFIXES)
        and resolve_route(
            route % DefaultPlaceholders(change="cancel" if "/jobs/" in route else "open")
        )
        not in tested
    ]
    assert untested == []


def test_viewer_of_dataset_cannot_add_responses(member, placeholders):
    case = make_post(EDITOR, "/api/v1/datasets/", name="data", system="new", files=b"one\n" * 6)
    changes = [send_as(role, member, case, placeholders)[1] for role in (VIEWER, EDITOR)]
    assert changes == [False, True]


def test_viewer_cannot_extract_into_dataset(member, placeholders):
    assign_role(member.user, VIEWER)
    member.user.grants.filter(dataset__name="chats").update(role=EDITOR)
    member.call_api("post", "datasets/chats/comparable/", 409, **EXTRACTION_BODY | {"into": "data"})


def test_adding_items_needs_role_on_dataset(member, dataset):
    Grant.objects.create(
        user=member.user, study=samples.create_sample_study(dataset, sample=3), role=OWNER
    )
    member.call_api("post", "studies/trial/extend/", 400, items=6)
    Grant.objects.create(user=member.user, dataset=dataset, role=VIEWER)
    member.call_api("post", "studies/trial/extend/", 200, items=6)


def test_erasure_reaches_only_owned_studies(admin, member, dataset):
    for name, role in (("owned", OWNER), ("edited", EDITOR)):
        Grant.objects.create(
            user=member.user, study=samples.create_sample_study(dataset, name=name), role=role
        )
        (rater := Rater(admin.invite_annotator(name, "Ada"))).submit_answer()
    member.call_api("post", f"studies/owned/annotators/{rater.pseudonym}/erase/")
    assert [study.name for study in Study.objects.exclude(answers=None)] == ["edited"]


def test_viewer_cannot_reuse_invited_identity(admin, member, dataset):
    for name, role in (("viewed", VIEWER), ("owned", OWNER)):
        Grant.objects.create(
            user=member.user, study=samples.create_sample_study(dataset, name=name), role=role
        )
    original = Rater(admin.invite_annotator("viewed", "Ada"))
    assert Rater(member.invite_annotator("owned", "Ada")).pseudonym != original.pseudonym
