"""Every route, requested by each kind of visitor who has no role."""

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client

from annotation import sharing
from core.accounts.tokens import create_api_token
from core.actors import SYSTEM
from tests.support import samples
from tests.support.raters import Rater
from tests.support.routes import RouteFixture, list_routes

PUBLIC_ROUTES = {"/healthz", "/sign-in/"}
ANNOTATOR_ROUTES = {
    "/api/v1/tasks/next/",
    "/api/v1/tasks/withdraw/",
    "/api/v1/tasks/withdrawal-link/",
}
RESEARCHER_ROUTES = {
    *("/", "/datasets/", "/upload/", "/agreement/", "/account/", "/plan/", "/graphs/"),
    *("/api/v1/graphs/", "/api/v1/models/"),
    *("/api/v1/datasets/", "/api/v1/studies/", "/api/v1/jobs/", "/api/v1/schema/"),
}
WRITE_BODY = {
    "action": "close",
    "name": "x",
    "username": "rival",
    "role": "owner",
    "reason": "x",
    "change": "resume",
    "invite": "",
}


@pytest.fixture
def site(owner):
    return RouteFixture(
        owner, samples.create_dataset("private-data", actor=owner), name="private-study"
    )


def create_client(user):
    client = Client(headers={"Authorization": f"Bearer {create_api_token(user, 'test')}"})
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def dump_database():
    models = [
        model for model in apps.get_models() if model._meta.app_label not in ("sessions", "axes")
    ]
    return {model: list(model.objects.order_by("pk").values()) for model in models}


def request_all_routes(client, site, skipped_routes=()):
    for route in sorted(set(list_routes()) - {"/sign-out/", *skipped_routes}):
        url = site.build_url(route)
        yield route, client.get(url)
        options = (
            {"content_type": "application/json"}
            if route.startswith("/api/") or "/try/" in route
            else {}
        )
        for method in (client.post, client.patch, client.delete):
            yield route, method(url, WRITE_BODY, **options)


def is_rejected(response):
    return response.status_code in (400, 401, 403, 404, 405, 415) or response.get(
        "Location", ""
    ).startswith("/sign-in/")


@pytest.mark.parametrize("visitor", ["stranger", "annotator", "researcher"])
def test_only_expected_routes_are_accessible(site, visitor):
    client, expected_routes = Client(), set(PUBLIC_ROUTES)
    if visitor == "annotator":
        client = Client(headers={"Authorization": f"Bearer {Rater(site.study.link).token}"})
    elif visitor == "researcher":
        client, expected_routes = (
            create_client(User.objects.create_user("rival")),
            PUBLIC_ROUTES | RESEARCHER_ROUTES,
        )
    rows_before, accessible_routes = dump_database(), set()
    for route, response in request_all_routes(
        client, site, ANNOTATOR_ROUTES if visitor == "annotator" else ()
    ):
        requested_path = response.wsgi_request.get_full_path().encode()
        content = response.content.replace(requested_path, b"").replace(
            response.wsgi_request.path.encode(), b""
        )
        assert b"private-" not in content, route
        if not is_rejected(response):
            accessible_routes.add(route)
    assert accessible_routes == expected_routes
    assert dump_database() == rows_before


def test_owner_can_access_protected_routes(site, owner):
    client = create_client(owner)
    inaccessible_routes = {
        route
        for route in list_routes()
        if client.get(site.build_url(route)).status_code not in (200, 405)
    }
    expected_routes = {
        "/team/",
        "/notifications/",
        "/api/v1/destinations/",
        "/s/%(code)s/",
        "/welcome/%(code)s/",
        "/c/%(code)s/",
        "/withdraw/%(code)s/",
        "/rehearsal/%(code)s/%(path)s",
        # Only a chat study has these.
        "/studies/%(name)s/chat/",
        "/studies/%(name)s/try/%(task_id)s/messages/",
    }
    assert {
        route for route in inaccessible_routes if not route.startswith("/api/v1/tasks/")
    } == expected_routes


def test_viewer_sees_no_link_or_name(site):
    viewer = create_client(User.objects.create_user("rival"))
    for shared_object in (site.study, site.dataset):
        sharing.set_role(shared_object, sharing.RoleChange(username="rival", role="viewer"), SYSTEM)
    rows_before, accessible_routes = dump_database(), set()
    for route, response in request_all_routes(viewer, site):
        text = response.getvalue().decode(errors="replace")
        assert site.study.code not in text and "Ada" not in text and "A-worker" not in text, route
        accessible_routes |= {route} if response.status_code == 200 else set()
    assert {
        "/studies/%(name)s/report/",
        "/api/v1/studies/%(name)s/export/",
        "/datasets/%(name)s/",
    } <= accessible_routes
    assert dump_database() == rows_before
