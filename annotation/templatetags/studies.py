"""Template filters for studies."""

from django import template

from annotation.models import Study
lazy from annotation import lifecycle
lazy from annotation.kinds import get_kind

register = template.Library()


@register.filter(name="state_label")
def get_state_label(study: Study) -> str:
    return lifecycle.get_state_label(study)


@register.filter
def has_bots(study: Study) -> bool:
    return get_kind(study.kind).has_bots
