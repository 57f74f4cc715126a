"""The editor of a chat study's limits."""

from typing import Any

from django import forms

from annotation.chat.statistics import get_call_budget
from annotation.forms.config import ConfigForm
from annotation.models import Study
from core.forms import make_choices


class ChatForm(ConfigForm):
    min_turns = forms.IntegerField(
        label="Messages before rating", help_text="The annotator’s own.", min_value=1
    )
    max_turns = forms.IntegerField(label="Messages at most", min_value=1)
    show_target = forms.BooleanField(
        label="Show each item’s target, which the bot always gets", required=False
    )
    control_bot = forms.TypedChoiceField(
        help_text="A deliberately bad bot. An annotator who does not rate it lower gets a signal.",
        empty_value=None,
        required=False,
    )
    min_reply_seconds = forms.FloatField(
        label="Minimum reply delay, in seconds",
        help_text="Set it near the slowest bot’s latency, so that speed says little.",
        min_value=0,
    )
    max_message_length = forms.IntegerField(label="Characters in a message", min_value=1)
    max_messages_per_minute = forms.IntegerField(
        label="Messages a minute", help_text="For each annotator.", min_value=1
    )
    max_model_calls = forms.IntegerField(label="Model calls in all", min_value=1, required=False)

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data, study)
        fields: dict[str, Any] = self.fields
        fields["control_bot"].choices = make_choices(study.systems, blank="None")
        budget = get_call_budget(study)
        fields["max_model_calls"].help_text = (
            f"Used: {budget.used_count:,} of {budget.limit:,}. The study needs "
            f"{budget.min_needed_count:,} to {budget.max_needed_count:,}."
        )
