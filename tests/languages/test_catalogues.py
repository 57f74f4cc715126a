"""The shipped catalogues against the source. After a failure, run `make messages` and translate."""

import pytest

from annotation.kinds import get_kinds_by_preset
from core.languages import catalogues, overrides, tags
from webapp import extraction


def test_template_has_the_messages_of_the_source():
    assert catalogues.load_messages() == extraction.extract_messages(), "Run `make messages`"


@pytest.mark.parametrize("language", sorted(tags.LANGUAGE_NAMES.keys() - {"en"}))
def test_catalogue_is_complete_and_keeps_placeholders(language):
    messages, translations = catalogues.load_messages(), catalogues.load_translations(language)
    assert translations.keys() == messages.keys()
    overrides.check_overrides(translations)
    for message, text in translations.items():
        if messages[message].plural:
            assert list(text) == catalogues.list_plural_categories(language), message
        else:
            assert text.count("\n") == message.count("\n"), message


def test_every_preset_is_extracted():
    for name, kind in get_kinds_by_preset().items():
        config = kind.presets[name].config
        texts = {config.title, config.instructions, *(entry.prompt for entry in config.questions)}
        assert texts <= catalogues.load_messages().keys()


@pytest.mark.parametrize(
    "suffix, source",
    [
        (".py", 'gettext_noop("A " "b"); gettext(name); ngettext("One", "{count}", 2)'),
        (".js", 'gettext("A b", { x }); `${ngettext("One", "{count}", count)}`'),
        (".html", """{% translate 'A b' %}{% translate x %}{% ngettext "One" "{count}" n %}"""),
    ],
)
def test_extractors_find_literals(suffix, source):
    assert list(extraction.EXTRACTORS[suffix](source)) == [["A b"], ["One", "{count}"]]


@pytest.mark.parametrize(
    "suffix, source", [(".js", "gettext(text)"), (".html", "{% blocktranslate %}")]
)
def test_extractors_refuse_unsupported_calls(suffix, source):
    with pytest.raises(ValueError, match="gettext"):
        list(extraction.EXTRACTORS[suffix](source))
