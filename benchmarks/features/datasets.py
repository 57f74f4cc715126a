"""Importing, correcting and deleting datasets, and commands on the whole installation."""

from benchmarks.features.client import Actions
from benchmarks.features.inputs import Upload
from benchmarks.features.workspace import Workspace, insert_answers
from benchmarks.server import Server


def import_items(work: Workspace, file: Upload, stem: str) -> Actions:
    command, api, page = work.get_names(stem)
    return Actions(
        work.run(f"import {file[0]} --dataset {command} --systems human,model", file),
        work.post("datasets/", file, name=api, systems="human,model"),
        work.upload(file, ["id", "context", "target", "system", "system"], dataset=page),
    )


def import_chat_log(work: Workspace) -> Actions:
    (command, api, page), file = work.get_names("chats"), work.inputs.chat_log
    return Actions(
        work.run(f"import {file[0]} --dataset {command} --system-column model", file),
        work.post("datasets/", file, name=api, system_column="model"),
        work.upload(file, ["system_column", "messages"], dataset=page),
    )


def update_items(work: Workspace) -> Actions:
    (command, api, page), file = work.ensure_datasets("parquet"), work.inputs.corrections
    return Actions(
        work.run(f"import {file[0]} --dataset {command} --update", file),
        work.post("datasets/", file, name=api, update=True),
        work.upload(file, ["id", "context"], dataset=page, is_addition=True, update=True),
    )


def search_items(work: Workspace) -> Actions:
    path = f"datasets/{work.dataset}"
    return Actions(None, work.get(f"{path}/items/?search=ing"), work.open(f"/{path}/?search=ing"))


def rename_system(work: Workspace) -> Actions:
    command, api, page = work.ensure_datasets("parquet")
    return Actions(
        work.run(f"system rename {command} model new"),
        work.call("PATCH", f"datasets/{api}/systems/model/", name="new"),
        work.submit(
            f"/datasets/{page}/correct/", action="rename-system", system="model", name="new"
        ),
    )


def delete_system(work: Workspace) -> Actions:
    command, api, page = work.ensure_datasets("parquet")
    return Actions(
        work.run(f"system delete {command} human"),
        work.call("DELETE", f"datasets/{api}/systems/human/"),
        work.submit(f"/datasets/{page}/correct/", action="delete-system", system="human"),
    )


def rename_dataset(work: Workspace) -> Actions:
    old, new = work.ensure_datasets("parquet"), work.get_names("renamed")
    return Actions(
        work.run(f"rename dataset {old[0]} {new[0]}"),
        work.call("PATCH", f"datasets/{old[1]}/", name=new[1]),
        work.submit(f"/datasets/{old[2]}/correct/", action="rename", name=new[2]),
    )


def delete_dataset(work: Workspace) -> Actions:
    command, api, page = work.ensure_datasets("renamed")
    return Actions(
        work.run(f"delete dataset {command} --yes"),
        work.call("DELETE", f"datasets/{api}/"),
        work.submit(f"/datasets/{page}/delete/"),
    )


def restore_backup(work: Workspace) -> Actions:
    """Restore one dataset and its answered study into a new installation, with no server."""
    source, target = Server(), Server()
    (source.directory / "items.csv").write_bytes(work.inputs.items[1])
    source.run_command("import", "items.csv", "--dataset", "items", "--systems", "human,model")
    source.run_command("create", "study", "--dataset", "items", "--kind", "pairwise")
    insert_answers(source, "study")
    source.run_command("backup", target.directory / "backup.segue")
    source.temporary_directory.cleanup()

    def run_restore() -> None:
        with target.temporary_directory:
            target.run_command("restore", "backup.segue")

    return Actions(run_restore)


FEATURES = {
    "import": lambda work: import_items(work, work.inputs.items, "table"),
    "import-parquet": lambda work: import_items(work, work.inputs.parquet_items, "parquet"),
    "import-chats": import_chat_log,
    "search": search_items,
    "update": update_items,
    "rename-system": rename_system,
    "delete-system": delete_system,
    "rename-dataset": rename_dataset,
    "delete-dataset": delete_dataset,
}
# These run last, on all that the other features have stored.
INSTALLATION_FEATURES = {
    "list": lambda work: Actions(work.run("list"), work.get("studies/"), work.open("/")),
    "backup": lambda work: Actions(work.run(f"backup {work.prefix}.segue")),
    "restore": restore_backup,
    "help": lambda work: Actions(work.run("--help")),
}
