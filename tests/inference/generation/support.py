"""Datasets of chat items, and generation runs in this process."""

from core.actors import SYSTEM
from dialogues.files import InputFile
from dialogues.models import Dataset, Response
from dialogues.records import ItemContent, ItemRecord
from dialogues.storage import store_records
from inference.generation.jobs import start_generation
from inference.generation.recipes import GenerationRequest
from tests.support import samples


def make_chat_item(*turns, **fields):
    roles = tuple(("user", "assistant")[index % 2] for index in range(len(turns)))
    return ItemContent(turns, roles=roles, **fields)


def create_chat_dataset(*contents):
    file = InputFile("chats.jsonl", b"")
    records = [ItemRecord(file, 1, f"c{index}", item) for index, item in enumerate(contents)]
    store_records("chats", records, SYSTEM)
    return Dataset.objects.get(name="chats")


def run_generation(dataset, server, **settings):
    """Generate the system `bot` with `server`, and return the finished job."""
    settings = {"system": "bot", "model": "served", "endpoint": server.endpoint} | settings
    return samples.run_job(start_generation(dataset, GenerationRequest(**settings), SYSTEM))


def get_responses():
    return Response.objects.filter(system__name="bot").order_by("item")


def get_texts():
    return [response.text for response in get_responses()]
