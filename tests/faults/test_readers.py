"""A mutated file is read or gets a clear error, in every reader. Nothing is half stored."""

import gzip
import io
from functools import partial

import pytest

from core.actors import SYSTEM
from core.exceptions import UserError
from corpus import markers, topic_pairs
from crowd.platforms.link import extract_codes
from dialogues import detection, graphs
from dialogues.files import MAX_UPLOAD_BYTES, InputFile
from dialogues.importers import IMPORTERS
from dialogues.imports import ImportOptions, import_files
from dialogues.tables import reader
from dialogues.tables.options import TableOptions
from reports.judges.schemas import VoteImportOptions
from reports.judges.vote_files import import_votes
from reports.options import AgreementOptions
from reports.sources.files import build_file_report, tools
from tests.dialogues.samples import PERSONACHAT_TEXT, make_wizard_turn
from tests.faults.files import Sample, encode_lines
from tests.faults.mutations import MAX_MESSAGE_LENGTH, check_mutations
from tests.support import samples
from tests.support.judgements import render_report

CASE_COUNT = 50


def import_with(file, other_files=(), **options):
    import_files([file, *other_files], ImportOptions(**{"name": "fuzzed"} | options), SYSTEM)


def make_importer(**options):
    return partial(import_with, **options)


def make_reporter(**options):
    return lambda file: render_report(
        build_file_report([file], AgreementOptions(**options)), "json"
    )


def import_graph(file):
    graphs.import_graph(file.name, io.BytesIO(file.data), SYSTEM)


def detect_columns(file):
    """As the upload page does."""
    if (layout := detection.detect_layout([file], is_addition=True)) in ("items", "responses"):
        detection.detect_roles(
            detection.read_first_table([file], layout, TableOptions()), layout, {}
        )


def make_messages(*texts, speaker="role", text="content", roles=("user", "assistant")):
    return [{speaker: roles[index % 2], text: value} for index, value in enumerate(texts)]


def make_label_studio_annotation(user, label):
    values = {"tone": {"choices": [label]}, "score": {"rating": user}}
    results = [{"from_name": name, "value": value} for name, value in values.items()]
    return {"completed_by": {"id": user}, "result": results, "created_at": "2026-01-01"}


ITEMS = [
    {"id": index, "context": ["a", "b"], "knowledge": "k", "candidates": ["k", "l"], "good": "x"}
    for index in (1, 2)
]
NESTED_ITEMS = [
    {"meta": {"id": index}, "prompt": {"turns": ["a", "b"]}, "outputs": [{"text": "x"}]}
    for index in (1, 2)
]
CHAT_LOGS = [
    {"id": 1, "model": "m", "messages": make_messages("a", "b", "c", "d")},
    {"id": 2, "model": "m", "messages": make_messages("e", [{"type": "text", "text": "f"}])},
]
SHAREGPT_LOGS = [
    {
        "conversations": make_messages(
            text, "b", speaker="from", text="value", roles=("human", "gpt")
        )
    }
    for text in "ac"
]
WIZARD = {
    "chosen_topic": "T",
    "chosen_topic_passage": ["s"],
    "dialog": [make_wizard_turn("Wizard", "a", "T", {})],
}
MOVIE = {"chat_id": 1, "query": "q", "response": "r", "span": "p", "all_documents": {"plot": "p."}}
QUESTIONS = [{"question_id": 1, "category": "c", "turns": ["a", "b"], "reference": ["r", "s"]}]
ANSWERS = [{"question_id": 1, "model_id": "m", "choices": [{"turns": ["x", "y"]}]}]
VOTES = [(1, 1, "a"), (1, 2, "b"), (2, 1, "a"), (2, 2, "a")]  # item, annotator and label
LABELS = [{"item": item, "annotator": user, "label": item + user} for item, user, _ in VOTES]
PREFERENCES = [
    {"item": item, "annotator": user, "label": label, "x": "s", "y": "t", "gpt": "a", "group": item}
    for item, user, label in VOTES
]
SPANS = [
    {
        "item": item,
        "system": "s",
        "text": "One two three",
        "annotations": [
            {"annotator": user, "spans": [{"start": user, "end": 7, "category": "odd"}]}
            for user in (1, 2)
        ],
    }
    for item in (1, 2)
]
JUDGE_VOTES = [
    {"item": f"i{index}", "model_a": "good", "model_b": "poor", "question": "naturalness"}
    | {"winner": label, "reason": "It reads well."}
    for index, label in enumerate(["model_a", "tie"])
]
TABLE_EXTENSIONS = ("csv", "xlsx", "parquet", "jsonl")

IMPORT_SAMPLES = {
    **{
        f"items.{extension}": Sample(ITEMS, make_importer(systems=["good"], split_lists=True))
        for extension in TABLE_EXTENSIONS
    },
    "nested.json": Sample(
        NESTED_ITEMS,
        make_importer(id="meta.id", context="prompt.turns", systems=["outputs.0.text"]),
    ),
    "chats.jsonl": Sample(CHAT_LOGS, make_importer()),
    "sharegpt.parquet": Sample(SHAREGPT_LOGS, make_importer(system="s")),
    "transcripts.csv": Sample(
        [{"log": "Human: a\n\nAssistant: b"}], make_importer(messages="log", system="s")
    ),
    "outputs.txt": Sample(b"one\ntwo\n", make_importer(name="data", system="new")),
    "corrections.csv": Sample(
        [{"id": "i0", "context": "New", "good": "x"}],
        make_importer(name="data", systems=["good"], update=True, replace=True),
    ),
    "source.csv": Sample(
        b"1,a,b\n2,c,d\n",
        make_importer(format="otters", other_files=[InputFile("target.csv", b"1,x\n2,y")]),
    ),
    "wow.json": Sample([WIZARD], make_importer(format="wow")),
    "holle.json": Sample([MOVIE], make_importer(format="holle")),
    "persona.txt": Sample(PERSONACHAT_TEXT.encode(), make_importer(format="personachat")),
    "anlg.jsonl": Sample([{"obs1": "a", "obs2": "b", "hyps": ["c"]}], make_importer(format="anlg")),
    **{
        name: Sample(
            records,
            make_importer(
                format="mtbench", other_files=[InputFile("b.jsonl", encode_lines(other))]
            ),
        )
        for name, records, other in [
            ("questions.jsonl", QUESTIONS, ANSWERS),
            ("answers.jsonl", ANSWERS, QUESTIONS),
        ]
    },
}
TOOL_RECORDS = {
    "label-studio.json": [
        {
            "id": item,
            "data": {"text": "t"},
            "annotations": [make_label_studio_annotation(*vote) for vote in [(1, "a"), (2, "b")]],
        }
        for item in (1, 2)
    ],
    "label-studio.csv": [
        {"text": "t", "id": item, "tone": label, "annotator": user}
        | {"annotation_id": 2 * item + user, "lead_time": 1.5}
        for item, user, label in VOTES
    ],
    "argilla.json": [
        {
            "id": item,
            "fields": {"text": "t"},
            "responses": {
                "tone": [
                    {"value": label, "user_id": user, "status": "submitted"}
                    for user, label in enumerate("ab")
                ]
            },
        }
        for item in (1, 2)
    ],
    "argilla.parquet": [
        {"id": item, "tone.responses": ["a", "b"], "tone.responses.users": ["u", "v"]}
        | {"tone.responses.status": ["submitted"] * 2}
        for item in (1, 2)
    ],
    "potato.jsonl": [
        {"instance_id": item, "user_id": user, "labels": {"tone": {label: label}}, "spans": {}}
        for item, user, label in VOTES
    ],
    "potato-state.jsonl": [
        {
            "user_id": user,
            "instance_id_to_label_to_value": {
                item: [[{"schema": "better", "name": "selection"}, label]] for item in "12"
            },
            "instance_id_to_presentation_order": {"1": {"better": [1, 0]}},
        }
        for user, label in enumerate("AB")
    ],
}
REPORT_SAMPLES = {
    **{name: Sample(records, make_reporter()) for name, records in TOOL_RECORDS.items()},
    "labels.csv": Sample(LABELS, make_reporter(level="interval")),
    "scores.jsonl": Sample(
        LABELS, make_reporter(system="item", level="interval", standardize=True)
    ),
    "preferences.csv": Sample(
        PREFERENCES, make_reporter(system_a="x", system_b="y", judge=["gpt"], by="group")
    ),
    "raters.csv": Sample([{"p": 1, "q": 2}, {"p": 2, "q": 2}], make_reporter(raters=["p", "q"])),
    "mturk.csv": Sample(
        [{"HITId": item, "WorkerId": user, "Answer.tone": label} for item, user, label in VOTES],
        make_reporter(),
    ),
    "spans.jsonl": Sample(SPANS, make_reporter()),
}
OTHER_SAMPLES = {
    "upload.jsonl": Sample(CHAT_LOGS, detect_columns),
    "graph.csv": Sample([{"head": "a", "relation": "IsA", "tail": "b"}], import_graph),
    "graph.tsv.gz": Sample(gzip.compress(b"/a/[]\t/r/IsA\t/c/en/a\t/c/en/b\t{}\n"), import_graph),
    "traits.csv": Sample([{"trait": "a"}, {"trait": "b"}], topic_pairs.read_traits),
    "markers.txt": Sample(b"well\n", lambda file: markers.read_marker_lists([file])),
    "codes.csv": Sample([{"code": "SG-AAAA-BBBB"}], extract_codes),
}


def check_sample(sample, name):
    file = sample.encode_file(name)
    check_mutations(sample.read, file, partial(sample.mutate_file, file), CASE_COUNT)


def test_every_registered_reader_has_sample():
    formats = {sample.read.keywords.get("format", "table") for sample in IMPORT_SAMPLES.values()}
    assert formats == {*IMPORTERS}
    titles = {tools.find_tool(records).title for records in TOOL_RECORDS.values()}
    assert titles == {tool.title for tool in tools.TOOLS}
    for name, extensions in vars(reader).items():
        if name.endswith("_EXTENSIONS") and extensions != reader.UNSUPPORTED_EXTENSIONS:
            assert {*extensions} & {*TABLE_EXTENSIONS}, name


@pytest.mark.parametrize("name", IMPORT_SAMPLES | OTHER_SAMPLES)
def test_mutated_file_is_imported_or_refused(db, name):
    samples.create_dataset(count=2)
    check_sample((IMPORT_SAMPLES | OTHER_SAMPLES)[name], name)


@pytest.mark.one_database
@pytest.mark.parametrize("name", REPORT_SAMPLES)
def test_mutated_judgements_are_reported_or_refused(db, name):
    check_sample(REPORT_SAMPLES[name], name)


def test_mutated_votes_are_imported_or_refused(dataset):
    study, options = samples.create_sample_study(dataset), VoteImportOptions(name="judge")
    sample = Sample(JUDGE_VOTES, lambda file: import_votes(study, file, options, SYSTEM))
    check_sample(sample, "votes.jsonl")


@pytest.mark.parametrize("field", ["model_id", "question_id"])
def test_error_shortens_long_value(db, field):
    answers = InputFile("answers.jsonl", encode_lines([ANSWERS[0] | {field: "x" * 5_000}]))
    with pytest.raises(UserError) as error:
        import_with(answers, [InputFile("q.jsonl", encode_lines(QUESTIONS))], format="mtbench")
    assert len(str(error.value)) <= MAX_MESSAGE_LENGTH


def test_oversized_upload_is_refused_unread(owner_client):
    response = owner_client.post(
        "/upload/", b"", "multipart/form-data", CONTENT_LENGTH=str(2 * MAX_UPLOAD_BYTES)
    )
    assert response.status_code == 413 and b"500 MiB" in response.content
