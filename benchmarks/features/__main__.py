"""The seconds that each feature takes as a command, an API call and a page, by dataset size.

    python -m benchmarks.features [ITEMS ...] [--features score,corpus] [--release DIRECTORY]

A page's time is marked * if it showed progress meanwhile. DIRECTORY is the source tree of another
version, which is timed through its API on the same inputs, and must give the same results.
"""

import argparse
import math
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.common import time_call
from benchmarks.features import corpora, datasets, models, studies
from benchmarks.features.client import Actions, ResearcherClient
from benchmarks.features.endpoint import run_endpoint
from benchmarks.features.inputs import Inputs, read_sentences
from benchmarks.features.workspace import Workspace
from benchmarks.server import Server

type Feature = Callable[[Workspace], Actions]

FEATURES: dict[str, Feature] = (
    datasets.FEATURES
    | corpora.FEATURES
    | studies.FEATURES
    | models.FEATURES
    | datasets.INSTALLATION_FEATURES
)
# The features whose API calls and fixtures are the same in the first release.
RELEASE_FEATURES = ["import", "search", "graph", "pairs", "score", "corpus", "split", "leakage"]


def time_feature(feature: Feature, workspace: Workspace, interfaces: list[str]) -> dict[str, Any]:
    """Return each interface's table cell, and the API's `seconds` and `result`."""
    actions, client, row = feature(workspace), workspace.client, dict[str, Any]()
    for interface in interfaces:
        if action := getattr(actions, interface):
            client.has_shown_progress = False
            seconds, result = time_call(action)
            row[interface] = f"{seconds:.2f}{'*' if client.has_shown_progress else ''}"
            if interface == "api":
                row |= {"seconds": seconds, "result": result}
    return row


def is_equal(actual: Any, expected: Any) -> bool:
    """Compare JSON values, allowing for rounding and for keys that `expected` lacks."""
    if isinstance(expected, dict):
        return all(is_equal(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(is_equal, actual, expected, strict=True))
    return math.isclose(actual, expected) if isinstance(expected, float) else actual == expected


def compare_with_release(name: str, row: dict[str, Any], release: Workspace) -> str:
    expected = time_feature(FEATURES[name], release, ["api"])
    if not is_equal(row["result"], expected["result"]):
        sys.exit(f"The result of {name} differs from the release's.")
    equality = ", same result" if expected["result"] else ""
    return f"{expected['api']} ({expected['seconds'] / row['seconds']:.1f}x{equality})"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )

    def add_list_option(flag: str, choices: list[str], default: list[str]) -> None:
        def parse_names(text: str) -> list[str]:
            if unknown := set(text.split(",")) - set(choices):
                parser.error(f"{flag} has {', '.join(unknown)}. Choose from: {', '.join(choices)}.")
            return [name for name in choices if name in text.split(",")]

        help_text = f"default: {', '.join(default)}"
        parser.add_argument(flag, type=parse_names, default=default, metavar="A,B", help=help_text)

    parser.add_argument("items", type=int, nargs="*", default=[200, 20_000])
    add_list_option("--features", list(FEATURES), list(FEATURES))
    add_list_option("--interfaces", list(Actions._fields), list(Actions._fields))
    parser.add_argument("--release", type=Path, metavar="DIRECTORY")
    add_list_option("--release-features", RELEASE_FEATURES, ["score", "corpus"])
    parser.add_argument("--texts", type=Path, help="a sentence a line; default: WordNet's examples")
    options = parser.parse_args()
    if options.release and "api" not in options.interfaces:
        parser.error("--release needs api among --interfaces.")
    return options


def main() -> None:
    """Print a Markdown table for each size."""
    options = parse_options()
    sentences = read_sentences(options.texts)
    with ExitStack() as stack:
        endpoint_url = stack.enter_context(run_endpoint(sentences))
        client = ResearcherClient(stack.enter_context(Server()))
        if options.release:
            release_client = ResearcherClient(stack.enter_context(Server(options.release)))
        for item_count in options.items:
            inputs = Inputs(sentences, item_count)
            workspace = Workspace(client, inputs, endpoint_url)
            release = options.release and Workspace(release_client, inputs, endpoint_url)
            headings = [*options.interfaces, *(["release's API"] if release else [])]
            print(f"\n| {item_count:,} items | {' | '.join(headings)} |")
            print("|---" * (len(headings) + 1) + "|")
            for name in options.features:
                row = time_feature(FEATURES[name], workspace, options.interfaces)
                if release and name in options.release_features:
                    row["release's API"] = compare_with_release(name, row, release)
                print(
                    f"| {name} | {' | '.join(row.get(key, '') for key in headings)} |", flush=True
                )


main()
