"""Creating, reporting, exporting and deleting studies."""

import tomllib
from functools import partial
from typing import Any, NamedTuple

from benchmarks.features.client import Actions
from benchmarks.features.inputs import CHAT_SYSTEMS
from benchmarks.features.workspace import Workspace

QUESTIONS_TOML = """
questions = [
    { key = "fluent", prompt = "Is it fluent?" },
    { key = "useful", prompt = "How useful is it?", type = "slider" },
    { key = "faults", prompt = "Its faults?", type = "multi_choice", choices = [
        { value = "rude" }, { value = "vague" }, { value = "wrong" },
    ] },
    { key = "comment", prompt = "Why?", type = "text" },
]
"""


class Design(NamedTuple):
    preset: str
    systems: list[str]
    uses_chats: bool = False
    config: str = ""  # TOML. The page for a new study cannot take one

    def get_dataset(self, work: Workspace) -> str:
        return work.chat_dataset if self.uses_chats else work.dataset

    def get_api_fields(self, work: Workspace) -> dict[str, Any]:
        fields = {"preset": self.preset, "systems": self.systems}
        return fields | {"dataset": self.get_dataset(work), "config": tomllib.loads(self.config)}


DESIGNS = {
    "pairwise": Design("c2t2-pairwise", ["human", "model"]),
    "ranking": Design("ranking", CHAT_SYSTEMS, uses_chats=True),
    "spans": Design("faithfulness", CHAT_SYSTEMS, uses_chats=True),
    "questions": Design("likert", ["model"], config=QUESTIONS_TOML),
    "chat": Design("chat", ["first", "second"], uses_chats=True),
}


def create_study(key: str, work: Workspace) -> Actions:
    design, (command, api, page) = DESIGNS[key], work.get_names(key)
    dataset, systems = design.get_dataset(work), design.systems
    options = f"--preset {design.preset} --systems {','.join(systems)} --config study.toml"
    fields = {"preset": design.preset, "bots" if key == "chat" else "systems": systems}
    submit = work.submit(f"/datasets/{dataset}/new-study/", name=page, **fields)
    return Actions(
        work.run(
            f"create {command} --dataset {dataset} {options}",
            ("study.toml", design.config.encode()),
        ),
        work.post("studies/", name=api, **design.get_api_fields(work)),
        None if design.config else submit,
    )


def ensure_answered_study(work: Workspace, key: str = "pairwise") -> str:
    name = work.ensure_study(work.get_names(key)[1], **DESIGNS[key].get_api_fields(work))
    return work.ensure_answers(name)


def report_study(key: str, work: Workspace) -> Actions:
    name = ensure_answered_study(work, key)
    path = f"studies/{name}/report/"
    return Actions(work.run(f"report {name}"), work.get(path), work.open(f"/{path}"))


def read_study_tab(tab: str, work: Workspace) -> Actions:
    path = f"studies/{ensure_answered_study(work)}/{tab}/"
    return Actions(None, work.get(path), work.open(f"/{path}"))


def export_study(format: str, work: Workspace) -> Actions:
    name = ensure_answered_study(work)
    path = f"studies/{name}/export/?format={format}"
    command = work.run(f"export {name} --format {format} -o {name}-{format}")
    return Actions(command, work.get(path), work.open(f"/{path}"))


def delete_study(work: Workspace) -> Actions:
    fields = DESIGNS["pairwise"].get_api_fields(work)
    command, api, page = (work.ensure_study(name, **fields) for name in work.get_names("unused"))
    return Actions(
        work.run(f"delete study {command} --yes"),
        work.call("DELETE", f"studies/{api}/"),
        work.submit(f"/studies/{page}/change/", action="delete"),
    )


def plan_study(work: Workspace) -> Actions:
    return Actions(
        work.run("plan --win 24 --lose 18"),
        work.post("plan/", win=24, lose=18),
        work.open("/plan/?win=24&lose=18"),
    )


FEATURES = (
    {"plan": plan_study}
    | {f"create-{key}": partial(create_study, key) for key in DESIGNS}
    | {f"report-{key}": partial(report_study, key) for key in DESIGNS}
    | {tab: partial(read_study_tab, tab) for tab in ("annotators", "disagreements")}
    | {f"export-{name}": partial(export_study, name) for name in ("csv", "parquet", "release")}
    | {"delete-study": delete_study}
)
