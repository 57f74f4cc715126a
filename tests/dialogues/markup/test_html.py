"""Rendering one text."""

from html import unescape
from html.parser import HTMLParser

import pytest
from django.utils.html import linebreaks, strip_tags
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogues.markup import code, markdown, mathematics, sanitizer
from dialogues.markup.formats import detect_text_format
from dialogues.markup.html import render_instructions, render_response, render_text
from dialogues.messages import Message

FRAGMENTS = [
    *("<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "<svg onload=alert(1)>"),
    *("<style>", "<a href='", "<!--", "<![CDATA[", "</math>", "</code>", "</p>", "&#x3C;b&#x3E;"),
    *("https://example.org/a", "javascript:alert(1)", "data:image/png;base64,AA", "//example.org"),
    *('" onclick="x', "![", "[", "](", ")", "]: ", "<", ">", "{", "}", "*", "`", "x", " ", "\n"),
    *("\\text{", "\\href{", "\\style{", "\\class{", "\\color{", "\\unicode{x3C}", "\\hspace{"),
    *("$", "$$", "\\(", "\\)", "\n\n", "\n- ", "\n> ", "\n# ", "|", "\n|-|:-:|\n", "\n```"),
]
TEMPLATES = [
    *("%s", "$$%s$$", "$\\text{%s}$", "$\\href{%s}{a}$", "$\\style{%s}{a}$", "[a](%s)", "<%s>"),
    *("![%s](https://example.org/a.png)", "```html\n%s\n```", "```%s\na\n```", "|a|\n|-:|\n|%s|"),
]
hostile_texts = st.builds(
    str.__mod__,
    st.sampled_from(TEMPLATES),
    st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=8).map("".join),
)
ACTIVE_TAGS = {
    *("script", "style", "link", "img", "svg", "iframe", "object", "embed", "a", "form", "input"),
    *("meta", "base", "video", "audio", "source", "mglyph", "maction", "annotation-xml"),
}
ACTIVE_ATTRIBUTES = {"href", "src", "srcset", "style", "background", "action", "id", "name"}


def list_elements(html):
    elements, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: elements.append((tag, dict(attributes)))
    parser.feed(html)
    return elements


def get_visible_text(html):
    return unescape(strip_tags(html)).strip()


@settings(max_examples=10 * settings().max_examples)
@given(hostile_texts)
def test_no_text_yields_script_handler_or_request(text):
    for text_format in ("markdown", "plain"):
        for tag, attributes in list_elements(render_text(text, text_format)):
            assert tag not in ACTIVE_TAGS
            assert ACTIVE_ATTRIBUTES.isdisjoint(attributes)
            assert not any(name.startswith("on") for name in attributes)
    for tag, attributes in list_elements(render_instructions(text, "markdown")):
        assert tag not in ACTIVE_TAGS - {"a"}
        assert attributes.get("href", "http:").lower().startswith(("http", "mailto"))


def test_sanitizer_removes_what_a_renderer_lets_through():
    html = '<p onclick="a">b<img src="c"><a href="https://example.org">d</a><script>e</script></p>'
    assert sanitizer.DIALOGUE_CLEANER.clean(html) == "<p>bd</p>"


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5 and $10.",
        "Between $5-$10, or 5$ and 10$, or $ 5 = $ 6.",
        "Pay $20 (in US$) from $HOME/$user.",
        "2*3*4 and (a+b)*c*d and x**2 + y**2",
        "x**y + a**b",
        "Define __init__ and test __name__.",
        "handlers[name](event) or steps[0]()",
        "Escape & as &amp;, and write &#8203; or &copy;.",
        "Cheap ($), pricey ($$$), or average ($$).",
        "It is $$ at lunch and $$ at dinner, so $$ or $$$.",
        "价格是$5，税是$x",
        "a * b * c and snake_case_name",
        "<b>bold</b> <script>alert(1)</script> <!-- note -->",
        "[1]: https://example.org/source",
        "$\\frac{1}{2$",
        "$\\frac{1}$",
        "\\(\\nosuchcommand x\\)",
        "$$\\def\\a{\\a\\a}\\a$$",
        "$" + "{" * 999 + "x" + "}" * 999 + "$",
        "$" + "x+" * mathematics.MAX_FORMULA_LENGTH + "x$",
        ">" * 40 + "deep",
    ],
    ids=lambda text: text[:30],
)
def test_text_is_displayed_literally(text):
    html = render_text(text, "markdown")
    assert get_visible_text(html) == text
    assert "<math" not in html


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("one\ntwo", "one<br>\ntwo"),
        ("if a:\n  b", "<br>\n&nbsp;&nbsp;b"),
        (
            "**T**ransformer *now* 中**文**字",
            "<strong>T</strong>ransformer <em>now</em> 中<strong>",
        ),
        ("So $x^2$.", '<math display="inline"><mrow><msup>'),
        ("So $ x^2 $.", '<math display="inline">'),
        ("So \\(a_1 * b_2 * c\\).", '<math display="inline">'),
        ("So $$x$$.", '<math display="block">'),
        ("So\n\\[\na\n=\n- b\n\\]\nthere", '<math display="block">'),
        ("- So\n  $$\n  a\n  + b\n  $$", '<math display="block">'),
        ("$50% + x$", "<mi>x</mi>"),
        ("$\\text{<b>}$", "<mtext>&lt;b&gt;</mtext>"),
        ("$5 or `$x$`", '$5 or <code dir="ltr">$x$</code>'),
        ("|a|b|\n|-|-:|\n|1|2|", '<td class="text-align-right">2</td>'),
        ("```py\ndef f(): pass\n```", '<span class="code-keyword">def</span>'),
        ("3. third", '<ol start="3">'),
        ("So $ax + by$, $ab - cd$.", "<mi>y</mi></mrow></math></span>, <span"),
        ("**Note:** x**y + a**b", "<strong>Note:</strong> x**y + a**b"),
    ],
)
def test_markup_is_rendered(text, expected):
    assert expected in render_text(text, "markdown")


@pytest.mark.parametrize("numbers", [["3", "2", "1"], ["1", "2", "2", "7"]])
def test_list_items_keep_their_numbers(numbers):
    html = render_text("\n".join(f"{number}. text" for number in numbers), "markdown")
    assert [values.get("value") for tag, values in list_elements(html) if tag == "li"] == numbers


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("|a|b|\n|-|-|\n|1|2|3|", "2|3"),
        ("> |a|b|\n> |-|-|\n> |or|`x || y`|", "x || y"),
        ("```The answer is 5\n```", "The answer is 5"),
        ("```Paris\n```", "Paris"),
        ("```print(1)\nprint(2)\n```", "print(1)\nprint(2)"),
        ('[a](https://example.org "The title")', "The title"),
        ('![a](https://example.org "The title")', "The title"),
    ],
)
def test_text_that_commonmark_drops_is_displayed(text, expected):
    assert expected in get_visible_text(render_text(text, "markdown"))


def test_links_and_images_show_their_address():
    html = render_text("[a](https://example.org/é) ![b](https://example.org/b.png)", "markdown")
    expected = "a (https://example.org/é) Image: b (https://example.org/b.png)"
    assert get_visible_text(html) == expected


def test_paragraphs_have_own_direction_and_code_is_left_to_right():
    html = render_text("مرحبا `f()`\n\nHello\n\n```\n# مجموع\n```", "markdown")
    directions = [(tag, values["dir"]) for tag, values in list_elements(html) if "dir" in values]
    assert directions == [("p", "auto"), ("code", "ltr"), ("p", "auto"), ("pre", "ltr")]


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("python", "pass\n" * code.MAX_BLOCK_LENGTH),
        ("python", "pass;" * code.MAX_LINE_LENGTH),
        ("unlisted", "pass"),
    ],
    ids=["long block", "long line", "unlisted language"],
)
def test_code_over_a_limit_is_not_highlighted(language, source):
    html = render_text(f"```{language}\n{source}\n```", "markdown")
    assert "<pre" in html and "<span" not in html
    assert get_visible_text(html) == source.strip()


@pytest.mark.parametrize(
    "text",
    ["*a* " * markdown.MAX_TEXT_LENGTH, "|a" * 200 + "\n" + "|-" * 200 + "\n" + "b\n" * 200],
    ids=["long text", "sparse table"],
)
def test_markdown_over_a_limit_is_plain(text):
    assert render_text(text, "markdown") == render_text(text, "plain")


def test_response_marks_speakers_and_omits_system_message():
    content = (Message("system", "secret"), Message("user", "Hi"), Message("assistant", "*Yes*"))
    html = render_response(content, "markdown")
    assert get_visible_text(html) == "UserHiAssistantYes"
    assert html.count("turn-assistant") == 1


def test_instruction_links_open_in_new_tab():
    html = render_instructions("[a](https://example.org) [b](/team/) [c](ftp://d)", "markdown")
    links = [attributes for tag, attributes in list_elements(html) if tag == "a"]
    assert links == [
        {"href": "https://example.org", "target": "_blank", "rel": "noopener noreferrer"}
    ]


def test_plain_instructions_keep_their_layout():
    text = "1. *One* <b>\ntwo\n\n# Three"
    expected = linebreaks(text, autoescape=True)
    assert render_instructions(text, "plain").replace(' dir="auto"', "") == expected


@pytest.mark.parametrize(
    "text",
    [
        *("```\na\n```", "## Title", "a|b\n---|---", "- a\n- b", "1. a\n\n2. b", "a **b** c"),
        "It is **$4.20** now",
        *("use `f()`", "[a](https://example.org)", "$x^2$", "$$a=b$$", "\\(x\\)", "\\[x\\]"),
    ],
)
def test_markdown_is_detected(text):
    assert detect_text_format(["Hello.", text]) == "markdown"


def test_plain_chat_is_not_detected_as_markdown():
    texts = ["*sighs* ok", "$5 and $10", "2*3*4", "#1 fan", "f**k, s**t", "I`m, you`re", "a\nb"]
    assert detect_text_format(texts) == "plain"
