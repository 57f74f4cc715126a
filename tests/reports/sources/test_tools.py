"""The exports of Label Studio, Argilla and Potato, each holding the same simulated answers."""

import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from pytest import approx

from core.exceptions import UserError
from dialogues.files import InputFile
from reports.options import AgreementOptions
from reports.sources.files import build_file_report
from tests.support.judgements import analyze_labels
from tests.support.samples import to_csv

# Item, annotator, tone, stars and faults.
ANSWERS = [
    (1, 7, "warm", 1, ["long", "vague"]),
    (1, 8, "warm", 2, ["vague", "long"]),
    (2, 7, "cold", 5, ["long"]),
    (2, 8, "cold", 4, ["long"]),
    (3, 7, "warm", 3, ["vague"]),
    (3, 8, "cold", 3, ["vague"]),
]
ITEMS = {item: [row for row in ANSWERS if row[0] == item] for item in (1, 2, 3)}
SPAN = {"start": 0, "end": 4, "labels": ["typo"]}


def make_comment(item, user):
    return f"Reply {item} seemed a little odd to annotator {user}."


def make_file(document, name="export.json"):
    return InputFile(name, json.dumps(document).encode())


def make_lines_file(records, name="export.jsonl"):
    return InputFile(name, "\n".join(map(json.dumps, records)).encode())


def make_csv_file(records):
    header = sorted({key for record in records for key in record})
    rows = [[record.get(key, "") for key in header] for record in records]
    cells = [[json.dumps(v) if isinstance(v, list | dict) else v for v in row] for row in rows]
    return InputFile("export.csv", to_csv([header, *cells]))


def make_parquet_file(records):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), buffer := io.BytesIO())
    return InputFile("train.parquet", buffer.getvalue())


def make_label_studio_annotation(item, user, tone, stars, faults):
    values = {
        "tone": {"choices": [tone]},
        "stars": {"rating": stars},
        "faults": {"choices": faults},
        "comment": {"text": [make_comment(item, user)]},
        "marks": SPAN,
    }
    results = [{"from_name": name, "value": value} for name, value in values.items()]
    return {"completed_by": user, "result": results, "was_cancelled": False}


def make_label_studio_tasks():
    extra = make_label_studio_annotation(1, 9, "cold", 5, ["long"])
    return [
        {"id": 0, "data": {"reply": "Not annotated yet."}, "annotations": []},
        *(
            {
                "id": item,
                "data": {"reply": f"Reply number {item}.", "model": "mn"[item % 2]},
                "annotations": [
                    *(make_label_studio_annotation(*row) for row in rows),
                    extra | {"was_cancelled": True},
                ],
                "predictions": [extra],
            }
            for item, rows in ITEMS.items()
        ),
    ]


def make_label_studio_rows():
    return [
        {"model": "mn"[item % 2], "id": item, "tone": tone, "stars": [{"rating": stars}]}
        | {"faults": {"choices": faults} if len(faults) > 1 else faults[0]}
        | {"comment": make_comment(item, user), "marks": [SPAN]}
        | {"annotator": user, "annotation_id": 10 * item + user, "lead_time": user / item}
        for item, user, tone, stars, faults in ANSWERS
    ]


def list_argilla_values(rows):
    _, users, tones, stars, faults = map(list, zip(*rows, strict=True))
    comments = [make_comment(*row[:2]) for row in rows]
    values = {"tone": tones, "stars": stars, "faults": faults, "comment": comments}
    return list(map(str, users)), values | {"marks": [[SPAN]] * len(rows)}


def make_argilla_nested_records():
    records = []
    for item, rows in ITEMS.items():
        users, values = list_argilla_values(rows)
        responses = {
            name: [{"value": v, "user_id": user} for v, user in zip(column, users, strict=True)]
            for name, column in values.items()
        }
        record = {"id": str(item), "fields": {"reply": "Hi there."}, "responses": responses}
        records.append(record | {"suggestions": {"tone": {"value": "cold"}}})
    return records


def make_argilla_flat_records():
    records = []
    for item, rows in ITEMS.items():
        users, values = list_argilla_values([*rows, (item, 9, "cold", 5, ["long"])])
        record = {"id": str(item), "reply": "Hi there.", "tone.suggestion": "cold"}
        statuses = ["submitted", "submitted", "draft" if item == 1 else "discarded"]
        for name, column in values.items():
            record[f"{name}.responses"] = column
            record |= {f"{name}.responses.users": users, f"{name}.responses.status": statuses}
        records.append(record)
    return records


def make_potato_labels(item, user, tone, stars, faults):
    return {
        "tone": {tone: tone},
        "stars": {str(stars): str(stars)},
        "faults": dict.fromkeys(faults, True),
        "comment": {"text_box": make_comment(item, user)},
    }


def make_potato_records():
    return [
        {"instance_id": row[0], "user_id": row[1], "labels": make_potato_labels(*row)}
        | {"spans": {"marks": [SPAN]}}
        for row in ANSWERS
    ]


def make_potato_rows():
    return [
        {"instance_id": row[0], "user_id": row[1], "marks._spans": [SPAN]}
        | {
            f"{schema}.{name}": value
            for schema, inputs in make_potato_labels(*row).items()
            for name, value in inputs.items()
        }
        for row in ANSWERS
    ]


def make_potato_state(user, labels_by_item, **fields):
    entries = {
        item: [
            [{"schema": schema, "name": name}, value]
            for schema, inputs in labels.items()
            for name, value in inputs.items()
        ]
        for item, labels in labels_by_item.items()
    }
    state = {"user_id": user, "instance_id_to_label_to_value": entries, **fields}
    return make_file(state, "user_state.json")


def make_potato_states():
    labels = {
        user: {row[0]: make_potato_labels(*row) for row in ANSWERS if row[1] == user}
        for user in (7, 8)
    }
    spans = {"1": [[SPAN, "typo"]]}
    return [
        *(make_potato_state(u, labels[u], instance_id_to_span_to_value=spans) for u in labels),
        make_potato_state("judge", labels[7], origin={"kind": "llm"}),
        make_potato_state("idle", {}),
    ]


def make_potato_1_files():
    def make_record(item, user, tone, stars, faults):
        labels = make_potato_labels(item, user, tone, stars, faults)
        labels["tone"] = {tone: "1" if tone == "warm" else "2"}
        labels["stars"] = {f"scale_{stars}": str(stars)}
        return {"id": item, "label_annotations": labels, "span_annotations": [SPAN]}

    return [
        make_lines_file([make_record(*row) for row in ANSWERS if row[1] == user]) for user in (7, 8)
    ]


EXPORTS = {
    "label-studio": (
        lambda: [make_file(make_label_studio_tasks())],
        ["Cancelled annotations left out: 3", "Predictions left out: 3"],
    ),
    "label-studio-min": (lambda: [make_file(make_label_studio_rows())], ["model (equal within"]),
    "label-studio-csv": (lambda: [make_csv_file(make_label_studio_rows())], []),
    "argilla-nested": (
        lambda: [make_file(make_argilla_nested_records())],
        ["Suggestions left out: 3", "may include drafts"],
    ),
    "argilla-flat": (
        lambda: [make_lines_file(make_argilla_flat_records())],
        ["'draft' left out: 5", "'discarded' left out: 10"],
    ),
    "argilla-parquet": (lambda: [make_parquet_file(make_argilla_flat_records())], []),
    "potato": (lambda: [make_lines_file(make_potato_records())], []),
    "potato-csv": (lambda: [make_csv_file(make_potato_rows())], []),
    "potato-states": (make_potato_states, ["models or tools left out: 3"]),
    "potato-1": (make_potato_1_files, []),
}


def build_report(*files, **options):
    return build_file_report(files, AgreementOptions(**options))


@pytest.mark.parametrize("name", EXPORTS)
def test_export_is_read_without_options(name):
    make_files, expected_notes = EXPORTS[name]
    report = build_report(*make_files(), allow_drafts=name == "argilla-nested")
    stars_alpha = analyze_labels("1 5 3", "2 4 3", level="ordinal").alpha
    assert {
        name: (row.level, row.answers, row.alpha) for name, row in report.questions.items()
    } == {
        "tone": ("nominal", 6, approx(4 / 9)),
        "stars": ("ordinal", 6, approx(stars_alpha)),
        "faults": ("nominal", 6, 1),
    }
    for note in ["comment (free text)", "(spans)", *expected_notes]:
        assert note in " ".join(report.notes)


def test_export_without_statuses_is_refused():
    with pytest.raises(UserError, match=r"no status for 30 of its answers.*--allow-drafts"):
        build_report(make_file(make_argilla_nested_records()))


def test_page_reads_export_without_statuses_on_request(admin):
    content = json.dumps(make_argilla_nested_records()).encode()
    url = admin.post("/agreement/", {"files": SimpleUploadedFile("records.json", content)}).url
    assert "or use “Count answers that may be drafts”" in admin.read_page(url)
    assert "Agreement: tone" in admin.read_page(f"{url}?allow_drafts=on")


def test_options_apply_to_export():
    file = make_file(make_label_studio_tasks())
    report = build_report(file, label=["stars"], level="interval", system="model")
    assert [row.mean for row in report.questions["stars"].systems] == [4.5, 2.25]
    assert "Columns left out: tone, faults" in " ".join(report.notes)


def test_label_studio_number_pairwise_and_taxonomy():
    def make_annotation(user, number, side, paths):
        values = {"n": {"number": number}, "side": {"selected": side}, "topic": {"taxonomy": paths}}
        results = [{"from_name": name, "value": value} for name, value in values.items()]
        return {"completed_by": {"id": user, "email": f"{user}@example.org"}, "result": results}

    paths = [["pets", "cats"], ["food"]]
    pair = [make_annotation(1, 0.5, "left", paths), make_annotation(2, 9, "right", paths[::-1])]
    questions = build_report(make_file([{"id": 1, "data": {}, "annotations": pair}])).questions
    assert questions["n"].level == "interval"
    assert {name: [row.label for row in questions[name].labels] for name in questions} == {
        "n": ["0.5", "9"],
        "side": ["left", "right"],
        "topic": ["food + pets / cats"],
    }


def test_label_studio_repeats_follow_creation_time():
    rows = [row | {"created_at": "2026-02"} for row in make_label_studio_rows()]
    rows.append(rows[-1] | {"tone": "warm", "created_at": "2026-01"})
    assert build_report(make_file(rows), repeats="first").questions["tone"].alpha == 1


def test_potato_matrix_slider_and_shuffled_sides():
    def make_labels(rating, side):
        matrix = {"fluency": rating, "depth": "2"}
        return {"grid": matrix, "sure": {"slider": "0"}, "best": {"selection": side}}

    files = [
        make_potato_state("a", {"p": make_labels("1", "A"), "q": make_labels("3", "B")}),
        make_potato_state(
            "b",
            {"p": make_labels("1", "B"), "q": make_labels("3", "B")},
            instance_id_to_presentation_order={"p": {"best": [1, 0]}, "q": {"best": [0, 1]}},
        ),
    ]
    questions = build_report(*files).questions
    assert {name: row.percent_agreement for name, row in questions.items()} == dict.fromkeys(
        ["grid.fluency", "grid.depth", "sure", "best"], 100
    )


def test_malformed_record_is_located():
    tasks = make_label_studio_tasks()
    tasks[2]["annotations"][0]["result"] = "?"
    with pytest.raises(UserError, match=r"row 3: .* Label Studio"):
        build_report(make_file(tasks))


def test_mixed_tools_are_rejected():
    with pytest.raises(UserError, match="separately"):
        build_report(make_file(make_label_studio_tasks()), make_lines_file(make_potato_records()))


def test_export_with_only_text_is_rejected():
    records = [row | {"labels": {"why": {"text_box": "Hm."}}} for row in make_potato_records()]
    with pytest.raises(UserError, match=r"why \(free text\)"):
        build_report(make_lines_file(records))


def test_page_reads_files_with_one_name(owner_client):
    files = [SimpleUploadedFile(file.name, file.data) for file in make_potato_states()]
    response = owner_client.post("/agreement/", {"files": files}, follow=True)
    assert "Alpha is 0.444" in response.text
    assert set(response.context["form"]["label"].value()) == {"tone", "stars", "faults"}
