"""The time of every researcher's page on a large, completely answered study of each question type.

python -m benchmarks.pages [--tasks N] [--types NAME,NAME] [--verbose]

Pages are requested in this process, on SQLite. One that shows progress is polled until it has its
result, as a browser would. The answers are random.
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import urlencode

lazy from django.contrib.auth.models import User
lazy from django.test import Client
lazy from django.urls import NoReverseMatch, get_resolver, reverse

from benchmarks.common import encode_csv, set_up_django, time_call
lazy from annotation.kinds import get_kind
lazy from annotation.models import Study
lazy from annotation.quality.answers import list_label_filters
lazy from annotation.studies.creation import StudyOptions, create_study
lazy from benchmarks import fixtures
lazy from core.actors import SYSTEM
lazy from dialogues.files import InputFile
lazy from dialogues.imports import ImportOptions, import_files
lazy from dialogues.models import Dataset
lazy from inference.chat.bots import NewBot, add_bot
lazy from webapp.operations.schema import migrate_database

DATASET = "items"
SYSTEMS, BOTS = ["s0", "s1", "s2", "s3"], ["bot0", "bot1"]
WORDS = [f"word{index}" for index in range(2_000)]
CATEGORIES = ["wrong", "rude", "vague", "long"]
ANNOTATOR_COUNT = 200
POLL_SECONDS = 1
PROGRESS_MARKER = b"data-computing"


class Case(NamedTuple):
    kind: str
    question: dict[str, Any] | None
    draw_label: Callable[[random.Random], Any]


class Timing(NamedTuple):
    seconds: float  # of the slowest response
    result_seconds: float  # until the result, if progress was shown, and otherwise 0
    url: str


def draw_text(rng: random.Random) -> str:
    return " ".join(rng.choices(WORDS, k=10))


def draw_spans(rng: random.Random) -> list[dict[str, Any]]:
    starts = sorted(rng.sample(range(40), rng.randrange(3)))
    return [{"start": at, "end": at + 9, "category": rng.choice(CATEGORIES)} for at in starts]


def draw_set(rng: random.Random) -> list[str]:
    return [name for name in CATEGORIES if rng.random() < 0.3]


CHOICES = {"choices": [{"value": name} for name in CATEGORIES]}
CASES = {
    "choice": Case("rating", {"type": "choice"}, lambda rng: rng.choice("12345")),
    "multi_choice": Case("rating", {"type": "multi_choice", **CHOICES}, draw_set),
    "slider": Case("rating", {"type": "slider"}, lambda rng: rng.randrange(101)),
    "text": Case("rating", {"type": "text"}, draw_text),
    "spans": Case("rating", {"type": "spans", **CHOICES}, draw_spans),
    "preference": Case("pairwise", {}, lambda rng: rng.choice(["a", "b", "tie"])),
    "ranking": Case("ranking", {}, lambda rng: rng.sample(range(1, 5), 4)),
    "best_worst": Case(
        "ranking",
        {"type": "best_worst"},
        lambda rng: rng.sample(["best", "middle", "middle", "worst"], 4),
    ),
    "chat": Case("chat", {"type": "slider"}, lambda rng: rng.randrange(101)),
    "transition": Case("transition", None, draw_text),
}
TASKS_PER_ITEM = {"rating": 4, "pairwise": 6, "chat": 2}


def import_items(item_count: int) -> None:
    rng = random.Random(0)
    rows = [
        [str(index), f"g{index % 3}", *(draw_text(rng) for _ in range(2 + len(SYSTEMS)))]
        for index in range(item_count)
    ]
    file = InputFile(
        "items.csv", encode_csv([["id", "group", "context", "target", *SYSTEMS], *rows])
    )
    import_files([file], ImportOptions(name=DATASET, systems=SYSTEMS), SYSTEM)
    for name in BOTS:
        add_bot(Dataset.objects.get(), NewBot(name=name, model="scripted:good"), SYSTEM)


def count_items(kind: str, task_count: int) -> int:
    return -(-task_count // TASKS_PER_ITEM.get(kind, 1))


def create_answered_study(kind: str, task_count: int) -> Study:
    """A chat or a transition has one answer, and any other task three."""
    options = StudyOptions(
        name=kind,
        dataset=DATASET,
        kind=kind,
        systems={"chat": BOTS, "transition": []}.get(kind, SYSTEMS),
        sample=count_items(kind, task_count),
        per_item=1 if kind in ("chat", "transition") else 3,
    )
    study = create_study(options, SYSTEM)
    fixtures.answer_every_slot(study, ANNOTATOR_COUNT)
    return study


def apply_case(study: Study, case: Case) -> None:
    """Replace the question and every answer, so that the types of one kind share a study."""
    rng, key, other_values = random.Random(1), "text", {"topics": WORDS[:2]}
    if case.question is not None:
        key, other_values = "quality", {}
        changes = {"questions": [{"key": key, "prompt": "How good is it?", **case.question}]}
        study.config_data = get_kind(study.kind).apply_changes(study.config, changes).model_dump()
        study.config_version += 1
        study.save(update_fields=["config_data", "config_version"])
        study.refresh_from_db()
    fixtures.replace_values(study, lambda: {key: case.draw_label(rng), **other_values})


def iterate_urls(study: Study) -> Iterator[str]:
    """Yield each named route that takes at most the study, its dataset or an annotator."""
    pseudonym = study.participants.values_list("annotator__pseudonym", flat=True)[0]
    for route in sorted(name for name in get_resolver().reverse_dict if isinstance(name, str)):
        for arguments in ([], [study.name], [study.name, pseudonym]):
            try:
                url = reverse(route, args=arguments)
            except NoReverseMatch:
                continue
            if url.startswith("/datasets/"):
                yield url.replace(study.name, DATASET)
            elif url.startswith("/studies/") or route in ("home", "plan"):
                yield url
    filters = [{"page": "999999"}, {"search": WORDS[-1]}, {"annotator": pseudonym}]
    filters += [{"label": label} for label in list_label_filters(study)[:1]]
    filters += [{name: system} for system in study.systems[:1] for name in ("system", "preferred")]
    yield from (f"/studies/{study.name}/answers/?{urlencode(query)}" for query in filters)
    yield f"/datasets/{DATASET}/?search={WORDS[-1]}"


def time_page(client: Client, url: str) -> Timing:
    start, durations = time.perf_counter(), list[float]()
    while True:
        request_start = time.perf_counter()
        response = client.get(url)
        durations.append(time.perf_counter() - request_start)
        if response.status_code not in (200, 202, 302, 404, 405):
            raise RuntimeError(f"{url} has the status {response.status_code}.")
        if PROGRESS_MARKER not in response.content:
            result_seconds = time.perf_counter() - start if len(durations) > 1 else 0
            return Timing(max(durations), result_seconds, url)
        time.sleep(POLL_SECONDS)


def create_client() -> Client:
    client = Client(headers={"Host": "localhost"})
    user, _ = User.objects.get_or_create(username="researcher", is_superuser=True)
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    for url in ("/plan/", f"/datasets/{DATASET}/"):  # these load libraries, once in a server
        seconds, _ = time_call(client.get, url)
        print(f"The first request for {url}, which is not counted: {seconds:.2f} s")
    return client


def print_timings(name: str, timings: list[Timing], is_verbose: bool) -> None:
    slowest = max(timings)
    print(f"{name}: the slowest of {len(timings)} is {slowest.url}, {slowest.seconds:.2f} s")
    for seconds, result_seconds, url in sorted(timings, reverse=True):
        if result_seconds or seconds >= (0.3 if is_verbose else 1):
            progress = f", with progress until {result_seconds:.0f} s" if result_seconds else ""
            print(f"  {url}: {seconds:.2f} s{progress}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100_000)
    parser.add_argument("--types", default=",".join(CASES), help="default: %(default)s")
    parser.add_argument("--verbose", action="store_true", help="list every page over 0.3 s")
    options = parser.parse_args()
    if unknown := set(options.types.split(",")) - CASES.keys():
        parser.error(f"--types has {', '.join(unknown)}. Choose from: {', '.join(CASES)}.")
    names = [name for name in CASES if name in options.types.split(",")]
    set_up_django()
    migrate_database()
    import_items(max(count_items(CASES[name].kind, options.tasks) for name in names))
    client = create_client()
    for kind, kind_names in groupby(names, lambda name: CASES[name].kind):
        study = create_answered_study(kind, options.tasks)
        for name in kind_names:
            apply_case(study, CASES[name])
            timings = [time_page(client, url) for url in iterate_urls(study)]
            print_timings(name, timings, options.verbose)


if __name__ == "__main__":
    main()
