"""Seeded mutations of valid input. SEGUE_TEST_ROUNDS multiplies the number of cases."""

import os
from collections import Counter
from contextlib import contextmanager
from copy import deepcopy
from random import Random

from django.apps import apps
from django.db import connection, transaction

from core.exceptions import UserError

ROUND_COUNT = int(os.environ.get("SEGUE_TEST_ROUNDS", 1))
MAX_MESSAGE_LENGTH = 2_000
FRAGMENTS = [
    *'",;|\t\r\n\0[]{}<>:=. -',
    *("\\ud800", "\\u0000", "1e999", "NaN", "null", "[" * 5_000, "9" * 5_000, "\ufeff", "²"),
]
VALUES = [
    *(None, True, False, 0, -1, 2, 0.5, 2**31, 10**30, 10**400, 1e308, float("inf"), float("nan")),
    *("", " ", "a", "na", "-1", "²", "1e999", "nan", "\0", "\ud800", "[", "9" * 5_000),
    *([], {}, [None], [[]], [{}], ["a", 1], {"text": None}, {"": []}, {"\ud800": "\0"}),
]


def list_nodes(value):
    """Yield the container and the key of everything inside `value`."""
    if isinstance(value, list | dict):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield value, key
            yield from list_nodes(value[key])


def mutate_value(value, rng):
    """Return a copy of `value` with one or two nodes replaced, removed, repeated or renamed."""
    root = [deepcopy(value)]
    for _ in range(rng.choice([1, 1, 2])):
        nodes = list(list_nodes(root))
        (container, key), (other, other_key) = rng.choices(nodes, k=2)
        match 0 if container is root else rng.randrange(8):
            case 1:
                del container[key]
            case 2 if isinstance(container, list):
                container.append(deepcopy(container[key]))
            case 2:
                container[rng.choice([*filter(None, map(str, VALUES))])] = container.pop(key)
            case 3:
                container[key] = deepcopy(other[other_key])
            case _:
                container[key] = deepcopy(rng.choice(VALUES))
    return root[0]


def mutate_bytes(content, rng):
    for _ in range(rng.randint(1, 3)):
        offset = rng.randrange(len(content) + 1)
        fragment = rng.choice(FRAGMENTS).encode() if rng.random() < 0.8 else rng.randbytes(2)
        content = content[:offset] + fragment + content[offset + rng.randrange(5) :]
    return content


def overwrite_bytes(content, rng):
    """Keep the length, so that the offsets in a binary format stay valid."""
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        content[rng.randrange(len(content))] = rng.choice([0, 1, 255, rng.randrange(256)])
    return bytes(content)


def count_rows():
    """Return the row count of every table."""
    tables = [connection.ops.quote_name(model._meta.db_table) for model in apps.get_models()]
    with connection.cursor() as cursor:
        cursor.execute("SELECT " + ", ".join(f"(SELECT COUNT(*) FROM {name})" for name in tables))
        return dict(zip(tables, cursor.fetchone(), strict=True))


@contextmanager
def roll_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def check_mutations(read, valid_input, mutate, case_count):
    """`read` must accept `valid_input`. It must accept each mutation, or else raise a `UserError`
    with a short message and store nothing."""
    initial_counts, outcomes, rng = count_rows(), Counter(), Random(0)
    with roll_back():
        read(valid_input)
    for _ in range(case_count * ROUND_COUNT):
        mutation = mutate(rng)
        with roll_back():
            try:
                try:
                    read(mutation)
                    outcomes["accepted"] += 1
                except UserError as error:
                    assert 0 < len(str(error)) <= MAX_MESSAGE_LENGTH
                    assert count_rows() == initial_counts
                    outcomes[str(error)] += 1
            except Exception as error:
                error.add_note(f"The input was {mutation!a:.3000}")
                raise
    assert len(outcomes) > 1, f"Every mutation stopped at the same check: {outcomes}"
