"""Preference labels: a, b, tie or neither. A graded a or b has a strength, as in a2."""


def get_outcome(label: str) -> str:
    """Return `label` without its strength."""
    return label.rstrip("123")


def get_strength(label: str) -> int:
    """Return the strength of a graded `label`, which is positive for a and negative for b."""
    strength = int(label.removeprefix(get_outcome(label)) or 0)
    return -strength if label.startswith("b") else strength


def mirror_label(label: str) -> str:
    """Return the label that means the same once the two responses are swapped."""
    return {"a": "b", "b": "a"}.get(label[0], label[0]) + label[1:]
