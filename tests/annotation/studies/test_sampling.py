"""Stratified samples, and the exclusion of other studies' items."""

import random
from collections import Counter

import pytest

from annotation.quality.preflight import list_warnings
from annotation.studies.extension import ExtensionOptions, extend_study
from core.actors import SYSTEM
from core.exceptions import UserError
from reports.exports.release_texts import render_texts
from reports.sources.study.report import build_study_report
from tests.support import samples

TOPICS = ["code"] * 24 + ["maths"] * 12 + ["law"] * 2 + [None] * 10


@pytest.fixture
def dataset(db):
    dataset = samples.create_dataset(count=len(TOPICS))
    items = list(dataset.items.order_by("pk"))
    for item, topic in zip(items, TOPICS, strict=True):
        item.metadata = {"topic": topic} if topic else {}
    dataset.items.bulk_update(items, ["metadata"])
    return dataset


def list_topics(tasks):
    return [metadata.get("topic") for metadata in tasks.values_list("item__metadata", flat=True)]


def get_contexts(study):
    return {context[0] for context in study.tasks.values_list("item__context", flat=True)}


def test_seed_draws_released_sample(dataset):
    study = samples.create_sample_study(dataset, sample=5, seed=7)
    item_ids = list(dataset.items.order_by("pk").values_list("pk", flat=True))
    expected_ids = random.Random("sample:7").sample(item_ids, 5)
    assert set(study.tasks.values_list("item", flat=True)) == set(expected_ids)


def test_small_stratum_gives_remainder_to_others(dataset):
    study = samples.create_sample_study(dataset, sample=14, stratify="Topic")
    assert Counter(list_topics(study.tasks)) == {"code": 4, "maths": 4, None: 4, "law": 2}
    methods = render_texts(study, build_study_report(study), [])["methods.md"]
    assert "in equal numbers for each value of topic" in methods


def test_extension_restores_balance(dataset):
    study = samples.create_sample_study(dataset, sample=5, stratify="topic")
    extend_study(study, ExtensionOptions(items=17), SYSTEM)
    assert Counter(list_topics(study.tasks)) == {"code": 5, "maths": 5, None: 5, "law": 2}
    assert study.sample_size == 17


def test_unknown_column_lists_columns(dataset):
    with pytest.raises(UserError, match=r"no metadata column 'genre'.*Choose from: topic\."):
        samples.create_sample_study(dataset, sample=5, stratify="genre")


def test_sequential_prefixes_are_proportional(dataset):
    study = samples.create_sample_study(dataset, stratify="topic", sequential=True)
    topics = list_topics(study.tasks.order_by("sequence_index"))
    for length in range(1, len(TOPICS) + 1):
        for topic, size in Counter(TOPICS).items():
            assert abs(topics[:length].count(topic) - length * size / len(TOPICS)) < 2


def test_exclusion_holds_through_extension(dataset):
    pilots = [samples.create_sample_study(dataset, name=f"p{n}", sample=9, seed=n) for n in (1, 2)]
    study = samples.create_sample_study(dataset, sample=5, exclude_items_of=["p1", "p2"])
    extend_study(study, ExtensionOptions(items=len(TOPICS)), SYSTEM)
    pilot_contexts = get_contexts(pilots[0]) | get_contexts(pilots[1])
    assert get_contexts(study).isdisjoint(pilot_contexts)
    assert len(get_contexts(study) | pilot_contexts) == len(TOPICS)


def test_exclusion_across_datasets_matches_texts(db):
    samples.create_sample_study(samples.create_dataset("first", count=3), name="pilot")
    second = samples.create_dataset("second", count=3, start=2)
    second.items.filter(key="i2").update(key="renumbered")
    second.items.filter(key="i3").update(key="i0")
    study = samples.create_sample_study(second, exclude_items_of=["pilot"])
    assert get_contexts(study) == {"I like thing3.", "I like thing4."}


def test_turnless_items_match_by_dialogue(db):
    datasets = [samples.create_dataset(f"d{start}", count=3, start=start) for start in (0, 2)]
    for dataset in datasets:
        dataset.items.update(context=[], target="")
    samples.create_sample_study(datasets[0], "rating", name="pilot")
    study = samples.create_sample_study(datasets[1], "rating", exclude_items_of=["pilot"])
    assert set(study.tasks.values_list("item__key", flat=True)) == {"i3", "i4"}


def test_excluding_every_item_is_refused(study):
    with pytest.raises(UserError, match="Every eligible item"):
        samples.create_sample_study(study.dataset, name="main", exclude_items_of=[study.name])


@pytest.mark.parametrize("sample", [None, 8])
def test_stratifying_without_sample_gives_warning(dataset, sample):
    study = samples.create_sample_study(dataset, stratify="topic", sample=sample)
    assert ("not balanced over 'topic'" in " ".join(list_warnings(study))) == (sample is None)
