"""Marking a report whose answers came from a script."""

from collections.abc import Iterable
from dataclasses import replace

from annotation.models.participants import SIMULATED_PREFIX
from reports.document import Block, Chart, Document, Table

FINDING = "Simulated: a script gave these answers, so they are no evidence about any system."


def has_simulated_name(annotator_names: Iterable[object]) -> bool:
    """The pseudonyms decide, so that a report on the study's export is marked too."""
    return any(str(name).startswith(SIMULATED_PREFIX) for name in annotator_names)


def mark_document(document: Document) -> Document:
    """Mark the title and every caption, because a table can be copied without its report."""
    blocks = list(map(mark_block, document.blocks))
    return replace(document, title=f"{document.title} (simulated)", blocks=blocks)


def mark_block(block: Block) -> Block:
    if isinstance(block, Chart):
        block = replace(block, watermark="Simulated")
    if isinstance(block, Table | Chart):
        return replace(block, caption=f"{block.caption} (simulated)")
    return block
