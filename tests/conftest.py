"""Fixtures and settings that every test shares."""

import os
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.test import Client
from hypothesis import HealthCheck, settings

from tests.support import samples
from tests.support.installation import Installation
from tests.support.researchers import Researcher
from tests.support.resources import require_resource

pytest_plugins = [
    "tests.support.browser",
    "tests.support.services",
    "tests.support.platform_server",
    "tests.support.webhook",
]

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=30 * int(os.environ.get("SEGUE_TEST_ROUNDS", 1)),
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


# These test models, forms, files, platforms and roles. Other tests cover the same queries.
ONE_DATABASE_PATHS = (
    "tests/inference/training/",
    "tests/inference/test_permissions.py",
    "tests/annotation/test_editor.py",
    "tests/languages/",
    "tests/reports/judges/test_vote_files.py",
    "tests/mturk/",
    "tests/prolific/",
    "tests/crowd/test_permissions.py",
    "tests/reports/scoring/test_scores.py",
    "tests/webapp/test_roles.py",
)

# Each takes 20 to 70 seconds, and a test that always runs covers most of its path.
EXTENDED_TESTS = (
    "browser/test_corpus.py::test_agreement_form_shows_every_mturk_column",
    "browser/test_corpus.py::test_corpus_tools_and_training_end_to_end",
    "browser/test_corrections.py::test_study_ends_with_only_the_right_texts",
    "browser/test_crowd.py::test_platform_worker_is_approved_and_paid[mturk]",
    "browser/test_crowd.py::test_rehearsal_needs_no_account_and_counts_nothing",
    "crowd/test_commands.py::test_concurrent_commands_publish_once[mturk]",
    "docs/test_tutorial.py::test_tutorial_runs_outside_checkout[git]",
    "faults/test_crashes.py::test_full_disk_refuses_answers_and_loses_none[postgres]",
    "faults/test_crashes.py::test_kills_lose_and_duplicate_no_answer[postgres]",
    "inference/chat/test_trained_bots.py::",
    "inference/training/test_command.py::test_trained_model_generates_on_other_machine",
    "webapp/test_backups.py::test_upgrade_backs_up_and_preserves_data",
    "webapp/test_commands.py::test_server_stop_ends_children_and_keeps_answers[interrupt]",
)


def pytest_collection_modifyitems(items):
    if not os.environ.get("SEGUE_TEST_EXTENDED"):
        for item in items:
            if item.nodeid.removeprefix("tests/").startswith(EXTENDED_TESTS):
                item.add_marker(pytest.mark.skip(reason="needs SEGUE_TEST_EXTENDED=1"))
    if os.environ.get("SEGUE_TEST_DATABASE_URL"):
        items[:] = [
            item
            for item in items
            if "db" in item.fixturenames
            and not item.get_closest_marker("one_database")
            and not item.nodeid.startswith(ONE_DATABASE_PATHS)
        ]


@pytest.fixture(scope="session")
def reference_directory():
    """The directory of public data with known expected values."""
    directory = require_resource(
        os.environ.get("SEGUE_REFERENCE_DATA"), "SEGUE_REFERENCE_DATA to be set"
    )
    return Path(directory).resolve()


@pytest.fixture(scope="session")
def download_model():
    """Downloads a model first, so that an unreachable hub is not reported as a failure."""
    from huggingface_hub import snapshot_download

    def download_snapshot(name):
        try:
            snapshot_download(
                name, allow_patterns=["*.json", "*.txt", "*.model", "model.safetensors"]
            )
        except Exception as error:
            require_resource(False, f"the model {name} ({error})")
        return name

    return download_snapshot


@pytest.fixture(scope="session")
def make_tiny_settings(tmp_path_factory):
    from tests.support import tiny_models  # it imports torch, which most tests do without

    return tiny_models.create_settings_factory(tmp_path_factory.mktemp("models"))


@pytest.fixture
def installation(tmp_path):
    with Installation(tmp_path) as installation:
        yield installation


@pytest.fixture
def dataset(db):
    return samples.create_dataset()


@pytest.fixture
def owner(db):
    return User.objects.create_user("olga", password=samples.PASSWORD)


@pytest.fixture
def owner_client(owner):
    """A test client signed in as `owner`."""
    client = Client()
    client.force_login(owner, "django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def admin(db):
    """An administrator's client, for pages and the API."""
    return Researcher("admin", is_superuser=True)
