"""Invitations, sign-in throttling, and revoking access."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from core.accounts import invitations
from core.accounts.tokens import create_api_token
from tests.support.samples import PASSWORD

pytestmark = pytest.mark.django_db


def sign_up(link, username):
    data = {"username": username, "password1": PASSWORD, "password2": PASSWORD}
    return Client().post(link, data).status_code


def reset_password(user):
    data = dict.fromkeys(["new_password1", "new_password2"], "another good one")
    Client().post(invitations.create_reset_link(user), data)


def test_first_account_link_creates_administrator():
    assert sign_up(invitations.create_first_account_link(), "ada") == 302
    assert User.objects.get().is_superuser


def test_first_account_link_revokes_previous_link():
    previous_link = invitations.create_first_account_link()
    invitations.create_first_account_link()
    assert sign_up(previous_link, "ada") == 404


def test_first_account_link_requires_empty_installation(owner):
    assert invitations.create_first_account_link() is None


def test_invitation_creates_researcher():
    assert sign_up(invitations.create_link(), "ada") == 302
    assert not User.objects.get().is_superuser


def test_invitation_is_single_use():
    link = invitations.create_link()
    assert [sign_up(link, "ada"), sign_up(link, "grace")] == [302, 404]


def test_used_invitation_links_to_sign_in(client):
    sign_up(link := invitations.create_link(), "ada")
    assert 'href="/sign-in/"' in client.get(link).text


@pytest.mark.parametrize(("token", "expected"), [("mistyped", "not valid"), ("", "not provided")])
def test_invalid_token_is_distinguished_from_missing_token(client, token, expected):
    response = client.get("/api/v1/studies/", headers={"Authorization": f"Bearer {token}"})
    assert response.status_code == 401
    assert expected in response.json()["detail"]


@pytest.mark.parametrize("url", ["/sign-in/", "/api/v1/token/"])
def test_tenth_wrong_password_locks_account(client, owner, url):
    options = {"content_type": "application/json"} if "api" in url else {}

    def submit_password(password):
        return client.post(url, {"username": "olga", "password": password}, **options).status_code

    assert submit_password(PASSWORD) in (201, 302)
    assert 429 not in [submit_password("wrong") for _ in range(9)]
    assert [submit_password("wrong"), submit_password(PASSWORD)] == [429, 429]


@pytest.mark.parametrize("revoke_access", [reset_password, invitations.disable_account])
def test_revocation_ends_sessions_and_tokens(owner, owner_client, revoke_access):
    api_client = Client(headers={"Authorization": f"Bearer {create_api_token(owner, 'test')}"})

    def get_statuses():
        return api_client.get("/api/v1/studies/").status_code, owner_client.get("/").status_code

    assert get_statuses() == (200, 200)
    revoke_access(owner)
    assert get_statuses() == (401, 302)


def test_account_page_creates_and_revokes_token(owner, owner_client):
    response = owner_client.post("/account/", {"action": "token", "name": "notebook"})
    assert response.context["new_token"] in response.text and "notebook" in response.text
    owner_client.post("/account/", {"revoke": owner.api_tokens.get().pk})
    assert not owner.api_tokens.exists()


def test_account_page_shows_password_form(owner_client):
    assert 'name="old_password"' in owner_client.get("/account/").text
