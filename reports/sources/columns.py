"""Conventions of the answer table, shared by the export that writes it and the reader."""

LEADING_COLUMNS = ["item", "task", "annotator", "question", "label", "status"]
# The other columns that the reader interprets if they are present.
OPTIONAL_COLUMNS = [
    *("system", "system_a", "system_b", "response", "response_a", "response_b", "shown_left"),
    *("context", "target", "conversation", "level", "scale", "study", "stage", "inference"),
    *("early_order", "capped", "cap", "stopping_rule", "type", "turn", "shown_position"),
    "chat_id",
]
AUTOMATIC = "automatic"  # the annotator and status of a tie between identical texts
METADATA_PREFIX = "metadata_"  # of a metadata column that has the name of another column
FREE_TEXT_LEVEL = "text"
SCALE_SEPARATOR = "|"


def get_cluster_key(item: str, conversation: str) -> str:
    return f"conversation {conversation}" if conversation else f"item {item}"
