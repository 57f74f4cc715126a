"""A `roles` column beside a context of texts, as the items of a release archive have."""

from dialogues.messages import Role
from dialogues.records import parse_text_list, parse_turns
from dialogues.tables.base import Table

ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}


def read_roles(
    table: Table, roles_column: int | None, context_column: int | None
) -> dict[int, tuple[Role, ...]] | None:
    """Return the roles by row index, or None unless each filled cell has one for each turn."""
    if roles_column is None or context_column is None:
        return None
    roles_by_row = {}
    cells = zip(table.get_column(roles_column), table.get_column(context_column), strict=True)
    for row, (cell, context) in enumerate(cells):
        if cell in ("", "[]"):
            continue
        names = parse_text_list(cell) or [""]
        if not (context and len(names) == len(parse_turns(context)) and set(names) <= ROLES.keys()):
            return None
        roles_by_row[row] = tuple(ROLES[name] for name in names)
    return roles_by_row
