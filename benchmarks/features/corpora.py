"""Automatic metrics, graphs and corpus statistics."""

from functools import partial

from benchmarks.features.client import Actions
from benchmarks.features.workspace import Workspace

SPLITS = ("train", "dev", "test")


def load_graph(work: Workspace) -> Actions:
    """Each file has an edge of its own, since a stored graph is not loaded again."""
    command, api, page = (
        (f"{name}.csv", work.inputs.graph[1] + edge)
        for name, edge in zip(work.get_names("graph"), [b"a,IsA,b", b"", b"a,IsA,c"], strict=True)
    )
    return Actions(
        work.run(f"graph {command[0]}", command),
        work.post("graphs/", api),
        work.submit("/graphs/", {"files": page}),
    )


def mine_pairs(work: Workspace) -> Actions:
    (command, api, page), file = work.get_names("pairs"), work.inputs.traits
    fields = {"count": 1_000, "least_hops": 2, "most_hops": 19, "seed": 0}
    return Actions(
        work.run(f"pairs {file[0]} --graph {work.graph} --dataset {command}", file),
        work.post("pairs/", file, graph=work.graph, dataset=api),
        work.submit(f"/graphs/{work.graph}/", {"traits": file}, dataset=page, **fields),
    )


def score_systems(work: Workspace) -> Actions:
    """This scores one system and three copy baselines."""
    return Actions(
        work.run(f"score {work.dataset}"),
        partial(work.client.compute_result, f"datasets/{work.dataset}/score/", "scores"),
        work.submit(f"/datasets/{work.dataset}/scores/", references="human"),
    )


def describe_corpus(work: Workspace) -> Actions:
    """Each interface has its own dataset, since a second run has no paths to store."""
    command, api, page = work.ensure_datasets("table")
    return Actions(
        work.run(f"corpus {command} --graph {work.graph}"),
        partial(work.client.compute_result, f"datasets/{api}/corpus/", "corpus", graph=work.graph),
        work.submit(f"/datasets/{page}/corpus/", graph=work.graph),
    )


def split_dataset(work: Workspace) -> Actions:
    command, api, page = work.ensure_datasets("table")
    return Actions(
        work.run(f"split {command} --kind in-domain"),
        work.post(f"datasets/{api}/split/", kind="in-domain"),
        work.submit(
            f"/datasets/{page}/split/", kind="in-domain", name=f"{page}-id", shares="2,1,1", seed=0
        ),
    )


def check_leakage(work: Workspace) -> Actions:
    train, dev, test = (f"{work.dataset}-id-{split}" for split in SPLITS)
    if not work.has_resource(f"datasets/{train}/"):
        work.client.post_api(f"datasets/{work.dataset}/split/", kind="in-domain")
    path = f"datasets/{train}/leakage/?with={dev}&with={test}"
    return Actions(work.run(f"leakage {train} {dev} {test}"), work.get(path), work.open(f"/{path}"))


FEATURES = {
    "graph": load_graph,
    "pairs": mine_pairs,
    "score": score_systems,
    "corpus": describe_corpus,
    "split": split_dataset,
    "leakage": check_leakage,
}
