"""Synthetic data for ranking studies. A text starts with its quality, where 0 is the best."""

from core.actors import SYSTEM
from dialogues.files import InputFile
from dialogues.imports import ImportOptions, import_files
from dialogues.models import Dataset
from tests.support import samples


def import_texts(rows, name="own"):
    """`rows` has a list for each item, with the texts of the systems s0, s1 and so on."""
    systems = [f"s{index}" for index in range(len(rows[0]))]
    table = [["id", "context", *systems]]
    table += [[f"i{index}", f"Tell me of topic{index}.", *row] for index, row in enumerate(rows)]
    file = InputFile("items.csv", samples.to_csv(table))
    import_files([file], ImportOptions(name=name, systems=systems), SYSTEM)
    return Dataset.objects.get(name=name)


def make_texts(system_count, item_count):
    return [
        [f"{system} reply on topic{item}" for system in range(system_count)]
        for item in range(item_count)
    ]


def create_ranking_study(rows, **options):
    return samples.create_sample_study(import_texts(rows), "ranking", **options)


def get_qualities(task):
    return [int(text.split()[0]) for text in task["responses"]]


def rank_by_quality(task):
    return {"quality": [quality + 1 for quality in get_qualities(task)]}
