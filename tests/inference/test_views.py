"""The Generate and Train tabs."""

import pytest

from core.models import Job
from inference.architectures.settings import ARCHITECTURES
from inference.generation.recipes import Recipe
from inference.models import TrainedModel
from tests.inference.support import create_trained_model
from tests.support import samples

GENERATE_URL = "/datasets/data/generate/"
TRAIN_URL = "/datasets/data/train/"


def test_unchanged_form_submits_default_recipe(admin, dataset):
    admin.submit_form(GENERATE_URL, system="m")
    assert Job.objects.get().params == {"system": "m", "recipe": Recipe().model_dump()}


def test_generation_requires_system_name(admin, dataset):
    assert "Give the system a name." in admin.submit_form(GENERATE_URL).text


def test_plain_fields_become_template(admin, dataset):
    admin.submit_form(GENERATE_URL, system="m", instruction='Say "hi".', prompt="Q: {context}")
    template = Job.objects.get().params["recipe"]["template"]
    assert (template["instruction"], template["prompt"]) == ('Say "hi".', "Q: {context}")
    assert len(template["examples"]) == 4


@pytest.mark.parametrize(
    ("field", "cause"), [("template", "not valid TOML"), ("prompt", "use one or more of")]
)
def test_invalid_prompt_is_kept_but_not_remembered(admin, dataset, field, cause):
    page = admin.submit_form(GENERATE_URL, system="m", **{field: "Broken text"}).text
    assert cause in page and "Broken text" in page
    assert "Broken text" not in admin.read_page(GENERATE_URL)


def test_reset_restores_defaults(admin, dataset):
    defaults = admin.read_form(GENERATE_URL)
    admin.submit_form(GENERATE_URL, system="m", prompt="Q: {context}")
    assert admin.read_form(GENERATE_URL)["prompt"] == ["Q: {context}"]
    admin.submit_form(GENERATE_URL, reset="")
    assert admin.read_form(GENERATE_URL)["prompt"] == defaults["prompt"]


def test_trained_model_ignores_remembered_decoding(admin, dataset):
    create_trained_model(dataset)
    admin.submit_form(GENERATE_URL, system="m", max_new_tokens="200", prompt="Q: {context}")
    admin.submit_form(GENERATE_URL, system="mine", model="trained:base")
    assert Job.objects.latest("pk").params["recipe"] == Recipe(model="trained:base").model_dump()


def test_preview_shows_context_and_response(admin, dataset):
    response = admin.submit_form(GENERATE_URL, model="copy-a-then-b", preview="")
    samples.run_job(Job.objects.get())
    page = admin.read_page(response.url)
    assert ">I like thing0.<" in page and ">I like thing0. I own object0.<" in page


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_training_form_has_every_setting(admin, dataset, architecture):
    page = admin.read_page(f"{TRAIN_URL}?model={architecture}")
    for name in ("system", "references", "dev", *ARCHITECTURES[architecture].model_fields):
        assert f'name="{name}"' in page


def test_training_form_starts_job(admin, dataset):
    admin.submit_form(TRAIN_URL, references="good", epochs="7")
    assert Job.objects.get().params["settings"]["epochs"] == 7


def test_training_page_deletes_model(admin, dataset):
    create_trained_model(dataset)
    assert 'name="delete" value="base"' in admin.read_page(TRAIN_URL)
    admin.post(TRAIN_URL, {"delete": "base"})
    assert not TrainedModel.objects.exists()
