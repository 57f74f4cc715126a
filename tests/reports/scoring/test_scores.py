"""Automatic metrics, against their reference implementations."""

from pytest import approx

from analysis.metrics import overlap
from analysis.metrics.pairs import MetricInput, TextPairs
from core.actors import SYSTEM
from dialogues.files import InputFile
from dialogues.imports import ImportOptions, import_files
from dialogues.models import Dataset
from inference.bertscore import BertScore
from reports.options import ScoreOptions
from reports.scoring.scores import score_systems
from tests.support import samples
from tests.support.raters import complete_study

METRIC_INPUTS = [
    MetricInput(
        "my dog loves the park and the ball",
        ("the dog ran to the park", "a dog loves a ball in the park"),
    ),
    MetricInput(
        "i drink tea every day", ("i drink green tea each morning", "tea is what i drink every day")
    ),
    MetricInput("cold rain", ("the rain is cold today",)),
]


def score_overlap(inputs):
    return overlap.score_overlap(TextPairs(inputs), [row.references for row in inputs])


def test_cider_matches_pycocoevalcap():
    assert score_overlap(METRIC_INPUTS)["cider"] == approx([177.7375, 250.0972, 172.4778], abs=1e-3)


def test_bertscore_matches_bert_score_package(download_model):
    assert BertScore(download_model("FacebookAI/roberta-base"))(METRIC_INPUTS) == approx(
        [93.5950, 95.6163, 87.7134], abs=1e-3
    )


def test_unigram_f1_uses_best_reference():
    inputs = [MetricInput("the cold rain", ("warm sun", "rain is cold today"))]
    assert score_overlap(inputs)["f1"] == approx([200 / 3])


def test_scores_include_baselines_and_human_agreement(db):
    dataset = samples.create_dataset(systems=["good", "poor"])
    lines = "".join(f"quite a smooth reply on thing{index}\n" for index in range(6))
    import_files(
        [InputFile("human.txt", lines.encode())], ImportOptions(name="data", system="human"), SYSTEM
    )
    complete_study(samples.create_sample_study(dataset, systems=["good", "poor"]))
    scores = score_systems(dataset, ScoreOptions(systems=["good", "poor"]), SYSTEM)
    assert list(scores["systems"]) == ["good", "poor", "copy-a", "copy-b", "copy-a-then-b"]
    assert scores["systems"]["good"]["rouge_l"] == approx(100 * 10 / 11)
    assert scores["human_agreement"][0]["metrics"]["rouge_l"] == 100


def test_copy_baseline_outscores_humans_on_otters(db, reference_directory):
    files = [
        InputFile.from_path(reference_directory / "otters/in_domain/test" / name)
        for name in ("source.csv", "target.csv")
    ]
    import_files(files, ImportOptions(name="otters", format="otters"), SYSTEM)
    systems = score_systems(Dataset.objects.get(), ScoreOptions(), SYSTEM)["systems"]
    assert systems["copy-a-then-b"]["bleu"] == approx(13.2, abs=0.5)
    assert systems["human"]["bleu"] == approx(3.4, abs=0.5)
    assert systems["copy-a-then-b"]["rouge_l"] > 40 > systems["human"]["rouge_l"]
