"""A config's `language` and `strings`."""

import io
import re
import tomllib

import pytest
from django.core.management import call_command
from django.utils.translation import gettext, ngettext

from annotation.config import StudyConfig
from annotation.kinds import get_kind, get_kinds_by_preset
from annotation.localization import dump_annotator_texts, localize_config
from core.exceptions import UserError
from core.languages.activation import active_language

CONFIG = StudyConfig(title="Title", instructions="Instructions")
SAVED = ("Your answer is saved.", "Your {count} answers are saved.")


@pytest.mark.parametrize(
    "spelling, tag, direction, skip_text",
    [
        ("German", "de", "ltr", "Überspringen"),
        ("pt_br", "pt-BR", "ltr", "Pular"),
        ("zh-CN", "zh-CN", "ltr", "跳过"),
        ("ZH-hans", "zh-Hans", "ltr", "跳过"),
        ("ar-EG", "ar-EG", "rtl", "تخطّي"),
        ("en-GB", "en-GB", "ltr", "Skip"),
        ("zh-TW", "zh-TW", "ltr", "Skip"),
        ("he", "he", "rtl", "Skip"),
        ("pa-Arab", "pa-Arab", "rtl", "Skip"),
        ("qaa", "qaa", "ltr", "Skip"),
    ],
)
def test_language_tag_selects_catalogue_and_direction(spelling, tag, direction, skip_text):
    config = CONFIG.with_changes({"language": spelling, "strings": {"Start": "Go"}})
    with config.use_language():
        assert (active_language.get().tag, active_language.get().direction) == (tag, direction)
        assert (gettext("Skip"), gettext("Start")) == (skip_text, "Go")
    assert gettext("Start") == "Start"


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"language": "Deutsch"}, "must be a language tag such as pt-BR"),
        ({"language": "jp"}, "no translation for 'jp'. Choose from en (English)"),
        ({"strings": {"Undo last anwser": "x"}}, "Did you mean 'Undo last answer'?"),
        ({"strings": {SAVED[1]: "{count}"}}, "Did you mean 'Your answer is saved.'?"),
        ({"strings": {"Skip": " "}}, "'Skip' is empty"),
        ({"strings": {"Skip": {"other": "x"}}}, "takes one text"),
        ({"strings": {"Task {number}": "Item"}}, "lacks {number}"),
        ({"strings": {SAVED[0]: {"one": "x"}}}, "needs the plural form other"),
        ({"strings": {SAVED[0]: {"other": "x"}}}, "lacks {count}"),
        *(
            ({"strings": {"Task {number}": f"{{number}} {field}"}}, "placeholders ({number})")
            for field in ("{n}", "{number.real}", "{number[0]}", "{number:>9}", "{0}", "{}", "}")
        ),
    ],
)
def test_invalid_setting_is_refused(changes, message):
    with pytest.raises(UserError, match=re.escape(message)):
        CONFIG.with_changes(changes)


def test_stored_override_of_removed_text_stays_editable():
    stored = StudyConfig.model_validate(CONFIG.model_dump() | {"strings": {"Removed": "x"}})
    assert stored.with_changes({"language": "de"}).strings == {"Removed": "x"}


@pytest.mark.parametrize(
    "changes, expected_by_count",
    [
        ({}, {0: SAVED[1], 1: SAVED[0]}),
        ({"language": "ar"}, {2: "حُفظت إجابتاك.", 3: "حُفظت لك {count} إجابات."}),
        ({"language": "fr"}, {2: "Vos {count} réponses sont enregistrées."}),
        ({"strings": {SAVED[0]: "{count} ok"}}, {1: "{count} ok"}),
        (
            {"language": "pl", "strings": {SAVED[0]: {"few": "kilka", "other": "{count}"}}},
            {22: "kilka", 25: "{count}"},
        ),
    ],
)
def test_plural_follows_language(changes, expected_by_count):
    with CONFIG.with_changes(changes).use_language():
        assert {count: ngettext(*SAVED, count) for count in expected_by_count} == expected_by_count


@pytest.mark.parametrize("name", get_kinds_by_preset())
def test_preset_has_no_english_text_in_chinese(name):
    kind = get_kinds_by_preset()[name]
    texts = dump_annotator_texts(kind, kind.presets[name].config.with_changes({"language": "zh"}))
    displayed = [texts["title"], texts["consent"], texts["instructions"]]
    for question in texts["questions"]:
        displayed += [question["prompt"], question["help"]]
        for choice in question["choices"]:
            displayed += [choice["label"], choice["definition"], choice["example"]]
    assert not re.findall("[a-z]+", " ".join(displayed))


def test_researchers_own_text_is_not_translated():
    question = {"key": "own", "prompt": "Skip", "choices": [{"value": "a", "label": "Good"}]}
    preset_config = get_kind("rating").presets["likert"].config
    questions = [question, preset_config.questions[0].model_dump() | {"help": "Start"}]
    config = preset_config.with_changes({"language": "de", "title": "Task", "questions": questions})
    localized = localize_config(config)
    own, edited = localized.questions
    assert (localized.title, own.prompt, own.choices[0].label) == ("Task", "Skip", "Good")
    assert (edited.prompt, edited.help) == ("Wie natürlich ist sie?", "Start")


@pytest.mark.parametrize("language", ["en", "ar", "pl"])
def test_strings_command_prints_valid_config(language):
    output = io.StringIO()
    call_command("strings", language, stdout=output)
    config = CONFIG.with_changes(tomllib.loads(output.getvalue()))
    assert config.language == language and "other" in config.strings[SAVED[0]]
