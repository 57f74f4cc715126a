"""The event type. Its text holds only constants, numbers, and names that `check_name` allows."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from django.conf import settings

from annotation.models import Study
from core.actors import Actor
from core.models import Role
from core.permissions import get_role


@dataclass(frozen=True)
class Event:
    """A condition of the stored state. It is sent if any of `keys` is new to the destination.

    Keys are stored, so changing their format sends every current event again.
    """

    keys: set[str]
    title: str
    text: str
    path: str  # not from `reverse`, which would import every view into the worker
    is_visible_to: Callable[[Actor], bool]

    @property
    def body(self) -> str:
        return f"{self.text}\n{settings.SEGUE_PUBLIC_URL}{quote(self.path)}"


def make_study_event(
    study: Study, keys: set[str], predicate: str, text: str, page: str, role: Role = Role.VIEWER
) -> Event:
    """`predicate` completes the title. `role` is the one that `page` of the study requires."""
    return Event(
        keys,
        title=f"Study “{study.name}” {predicate}",
        text=text,
        path=f"/studies/{study.name}/{page}",
        is_visible_to=lambda actor: get_role(actor, study) >= role,
    )
