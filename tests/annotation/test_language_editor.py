"""The editor of a study's language and overrides, and a translated preset in the other editors."""

import re
from html import escape

import pytest

from annotation.localization import localize_config
from annotation.models import Study
from tests.support import samples

QUESTIONS_URL = "/studies/trial/wording/"
LANGUAGE_URL = f"{QUESTIONS_URL}language/"
SAVED = "Your answer is saved."


def submit_texts(admin, texts_by_label, **changes):
    page = admin.read_page(LANGUAGE_URL)
    for label, text in texts_by_label.items():
        changes[re.search(rf'for="id_([^"]+)">{re.escape(escape(label))}<', page)[1]] = text
    return admin.submit_form(LANGUAGE_URL, **changes)


def test_overrides_can_be_added_and_cleared(admin, dataset):
    samples.create_sample_study(dataset, config={"strings": {"Start": "Go"}})
    submit_texts(admin, {"Start": "", "Skip": "Pass"}, language="de")
    config = Study.objects.get().config
    assert (config.language, config.strings) == ("de", {"Skip": "Pass"})


def test_plural_form_can_be_edited_alone(admin, dataset):
    strings = {SAVED: "Saved: {count}", "Skip": "Two\r\nlines"}
    samples.create_sample_study(dataset, config={"strings": strings})
    submit_texts(admin, {f"{SAVED} (one)": "Saved"})
    expected = strings | {SAVED: {"one": "Saved", "other": "Saved: {count}"}}
    assert Study.objects.get().config.strings == expected


@pytest.mark.parametrize(
    ("texts", "tag", "message"),
    [
        ({"Task {number}": "Dialogue"}, "", "lacks {number}"),
        ({}, "Hebrew!", "must be a language tag"),
        ({}, "he", "no translation for"),
    ],
)
def test_invalid_input_is_refused(admin, dataset, texts, tag, message):
    study = samples.create_sample_study(dataset)
    assert message in submit_texts(admin, texts, other_language=tag).text
    assert Study.objects.get().config == study.config


def test_translated_preset_is_edited_as_annotators_read_it(admin, dataset):
    study = samples.create_sample_study(dataset, config={"language": "de"})
    german = localize_config(study.config)
    assert admin.read_form(QUESTIONS_URL)["title"] == [german.title] != [study.config.title]
    admin.submit_form(QUESTIONS_URL, **{"questions-0-key": "fluency", "questions-1-help": "Neu"})
    stored = Study.objects.get().config
    prompts = [question.prompt for question in localize_config(stored).questions]
    assert prompts == [question.prompt for question in german.questions]
    assert (stored.title, stored.questions[1].prompt) == (
        study.config.title,
        study.config.questions[1].prompt,
    )
