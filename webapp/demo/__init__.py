"""Model-written sample data, an open study for each preset, and a finished, simulated study."""

from pathlib import Path
from typing import Any

from django.db.models import Q

from annotation.models import Study
from annotation.studies import creation
from core.actors import SYSTEM
from dialogues.files import InputFile
from dialogues.imports import ImportOptions, import_files
from dialogues.models import Dataset, System
from inference.chat.bots import NewBot, add_bot
from webapp.demo import simulation

PROVENANCE_NOTE = "Model-written sample, made for the demo."
SUPPORT_SYSTEMS = ["sample-careful", "sample-confident", "sample-brief", "sample-chatty"]
# Each dataset's file, and its `ImportOptions`.
DATASETS: dict[str, tuple[str, dict[str, Any]]] = {
    "demo-topics": ("topic-pairs.csv", {"systems": ["sample-linked", "sample-abrupt"]}),
    "demo-dialogues": ("dialogues.jsonl", {"systems": ["sample-grounded", "sample-generic"]}),
    "demo-support": ("support.jsonl", {"systems": SUPPORT_SYSTEMS}),
    "demo-openers": ("openers.csv", {}),
    "demo-chats": (
        "chats.jsonl",
        {"systems": ["sample-attentive", "sample-forgetful"], "context": ""},
    ),
    simulation.DATASET_NAME: ("advice.csv", {"systems": list(simulation.QUALITY_BY_SYSTEM)}),
}
BOT_DATASET = "demo-openers"
BOT_MODELS = ["scripted:good", "scripted:middling", "scripted:bad"]
# The `StudyConfig` settings that differ from a study's preset.
CONFIGS = {"demo-chat": {"title": "Chat with a scripted chatbot", "control_bot": "scripted-bad"}}
# Each study's dataset, preset and systems. Without any, it has all of its dataset's.
STUDIES: dict[str, tuple[str, str, list[str]]] = {
    "demo-write": ("demo-topics", "otters-collection", []),
    "demo-label": ("demo-topics", "otters-strategies", []),
    "demo-vote": ("demo-topics", "otters-less-abrupt", []),
    "demo-compare": ("demo-dialogues", "c2t2-pairwise", []),
    "demo-rate": ("demo-dialogues", "likert", []),
    "demo-score": ("demo-dialogues", "direct-assessment", []),
    "demo-grade": ("demo-support", "side-by-side", ["sample-careful", "sample-chatty"]),
    "demo-mark": ("demo-support", "faithfulness", ["sample-careful", "sample-confident"]),
    "demo-rank": ("demo-support", "ranking", []),
    "demo-converse": ("demo-chats", "whole-dialogue", []),
    "demo-chat": (BOT_DATASET, "chat", []),
}


def install_demo() -> None:
    """Create the sample datasets and studies that do not exist yet."""
    for name, (file_name, import_options) in DATASETS.items():
        if not Dataset.objects.filter_visible().filter(name=name).exists():
            file = InputFile.from_path(Path(__file__).with_name(file_name))
            import_files([file], ImportOptions(name=name, **import_options), SYSTEM)
            for system in System.objects.filter(dataset__name=name):
                system.provenance["note"] = PROVENANCE_NOTE
                system.save()
            for model in BOT_MODELS if name == BOT_DATASET else []:
                new_bot = NewBot(name=model.replace(":", "-"), model=model)
                add_bot(Dataset.objects.get(name=name), new_bot, SYSTEM)
    for name, (dataset_name, preset, systems) in STUDIES.items():
        if not Study.objects.filter_visible().filter(name=name).exists():
            options = creation.StudyOptions(
                name=name,
                dataset=dataset_name,
                preset=preset,
                systems=systems,
                config=CONFIGS.get(name, {}),
            )
            creation.create_study(options, SYSTEM)
    is_present = Q(is_simulated=True) | Q(name=simulation.STUDY_NAME)
    if not Study.objects.filter_visible().filter(is_present).exists():
        simulation.create_simulated_study()
