"""Character F1, span rates and marked texts, from a study and from files. Raters are simulated."""

import io
import json
import random
from collections import Counter
from itertools import combinations

import pytest

from analysis.span_agreement import MarkedSpan, count_shared_characters
from core.exceptions import UserError
from dialogues.files import InputFile
from reports import renderers
from reports.builder import build_document
from reports.options import AgreementOptions
from reports.sections.spans import MAX_TEXT_COUNT, SpanSection
from reports.sources.files import build_file_report
from tests.support.raters import complete_study
from tests.support.reports import assert_export_repeats_report
from tests.support.samples import create_sample_study

TEXT = "Owls live on Mars."
QUESTION = {
    "key": "errors",
    "prompt": "Mark the errors",
    "type": "spans",
    "choices": [{"value": "wrong"}, {"value": "vague"}],
}


def make_span(start, end, category="wrong"):
    return {"start": start, "end": end, "category": category}


def make_record(item, *span_lists, **fields):
    annotations = [{"annotator": index, "spans": spans} for index, spans in enumerate(span_lists)]
    return {"item": item, "text": TEXT, "annotations": annotations, **fields}


def report_on_records(*records, **options):
    file = InputFile("spans.jsonl", "\n".join(map(json.dumps, records)).encode())
    return build_file_report([file], AgreementOptions(**options))


def test_sweep_equals_the_sum_over_pairs():
    rng = random.Random(0)
    for _ in range(200):
        spans = [
            MarkedSpan(rng.randrange(4), *sorted(rng.sample(range(12), 2)))
            for _ in range(rng.randrange(10))
        ]
        counts = [Counter() for _ in range(4)]
        for answer, start, end in spans:
            counts[answer].update(range(start, end))
        expected = sum((first & second).total() for first, second in combinations(counts, 2))
        assert count_shared_characters(spans) == expected


def test_f1_pools_characters_over_responses():
    question = report_on_records(
        make_record("overlap", [make_span(10, 17)], [make_span(13, 17)]),
        make_record("other category", [make_span(0, 4)], [make_span(0, 4, "vague")]),
        make_record("one marked", [make_span(13, 18)], []),
        make_record("none marked", [], []),
        make_record("one annotator", [make_span(13, 17)]),
    ).questions["spans"]
    assert question.span_f1 == pytest.approx(2 * 4 / (11 + 8 + 5))
    assert question.span_f1_any_category == pytest.approx(2 * 8 / (11 + 8 + 5))
    categories = [(row.category, row.spans, row.f1) for row in question.span_categories]
    assert categories == [("vague", 1, 0), ("wrong", 5, pytest.approx(2 * 4 / (11 + 4 + 5)))]
    first = question.marked_texts[0]
    assert (first.text, first.marks, first.items) == ("Mars", 2, ["one annotator", "overlap"])


@pytest.mark.parametrize(
    ("span_lists", "cause"),
    [([[], []], "nobody marked any text"), ([[make_span(0, 4)]], "a second annotator")],
)
def test_undefined_f1_is_explained(span_lists, cause):
    report = report_on_records(make_record("a", *span_lists), make_record("b", *span_lists))
    assert report.questions["spans"].span_f1 is None
    assert cause in report.findings[-1]
    renderers.write_document(build_document(report), "text", io.BytesIO())


def test_marked_texts_are_bounded():
    records = [
        make_record(index, [make_span(0, 400)], text=f"{index:<4}" + "x" * 400)
        for index in range(MAX_TEXT_COUNT + 1)
    ]
    texts = report_on_records(*records).questions["spans"].marked_texts
    assert len(texts) == MAX_TEXT_COUNT and all(row.text.endswith("x…") for row in texts)


def test_span_outside_the_text_is_refused():
    with pytest.raises(UserError, match=r"row 2: .*from 13 to 19 .* 18 code points"):
        report_on_records(make_record("a", []), make_record("b", [make_span(13, 19)]))


def test_public_spans_have_their_known_f1(reference_directory):
    path = reference_directory / "judgements/d2t_spans.jsonl"
    report = build_file_report(
        [InputFile(path.name, path.read_bytes())], AgreementOptions(by="split")
    )
    scores = {name: group.questions["spans"].span_f1 for name, group in report.groups.items()}
    assert scores == pytest.approx({"test": 0.223, "iaa": 0.444}, abs=0.0005)
    (table,) = SpanSection().build_overview_blocks(report)
    assert [(row[0], row[3]) for row in table.format_rows()] == [
        ("iaa", "0.444"),
        ("test", "0.223"),
    ]


@pytest.mark.parametrize("kind", ["rating", "pairwise"])
def test_export_repeats_the_study_report(dataset, kind):
    rng = random.Random(1)

    def mark_text(text):
        if "curt" not in text:
            return []
        return [make_span(2, rng.choice([6, 12])), make_span(0, 4, rng.choice(["wrong", "vague"]))]

    def choose_answer(task):
        if kind == "rating":
            return {"errors": mark_text(task["response"])}
        return {"errors": {side: mark_text(task[side]) for side in ("left", "right")}}

    config = {"questions": [QUESTION | {"per_response": kind == "pairwise"}]}
    study = create_sample_study(dataset, kind, config=config)
    complete_study(study, choose_answer)
    report = assert_export_repeats_report(study)
    question = report.questions["errors"]
    assert question.span_f1_ci[0] < question.span_f1 < question.span_f1_any_category < 1
    rates = [(row.system, row.mean_spans, row.percent_marked) for row in question.span_rates]
    assert rates == [("good", 0, 0), ("poor", 2, pytest.approx(100))]
    assert {row.text for row in question.marked_texts} == {"curt", "curt reply", "a cu"}
    assert any(f"character F1 of {question.span_f1:.3f}" in text for text in report.findings)
    for format in ("text", "html", "tex"):
        file = io.BytesIO()
        renderers.write_document(build_document(report), format, file)
        assert b"Agreement on spans" in file.getvalue() and b"Spans by system" in file.getvalue()


@pytest.mark.parametrize("spelling", ["Erroné.", "errone\u0301", "ｅｒｒｏｎé"])
def test_spellings_of_a_category_are_merged(spelling):
    annotations = [
        {"annotator": name, "spans": [{"start": 0, "end": 4, "category": category}]}
        for name, category in (("ann", "erroné"), ("bo", spelling))
    ]
    record = {"item": 1, "text": "Owls swim.", "annotations": annotations}
    file = InputFile("spans.jsonl", json.dumps(record).encode())
    assert build_file_report([file], AgreementOptions()).questions["spans"].span_f1 == 1


def test_spellings_of_a_status_are_merged():
    text = "item,task,annotator,question,label,status\n1,1,ann,q,y,counted\n1,1,bo,q,y,Counted.\n"
    report = build_file_report([InputFile("export.csv", text.encode())], AgreementOptions())
    assert report.questions["q"].answers == 2
