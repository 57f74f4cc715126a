"""The form that adds a destination."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from core.forms import Form, make_choices
from core.validation import validate_model
from notifications.destinations import NewDestination

ALL_EVENTS = "*"  # not a valid username


class DestinationForm(Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"autocomplete": "off"}))
    url = forms.CharField(
        label="Apprise URL",
        help_text="Such as a Slack or Discord webhook, or mailtos://USER:PASSWORD@example.org. "
        "It is not shown again.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    account = forms.ChoiceField(
        label="For the account", help_text="It gets only the events that this account can see."
    )

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        users = User.objects.filter(is_active=True).order_by("username")
        choices = make_choices(users.values_list("username", flat=True), blank="Choose…")
        fields: dict[str, Any] = self.fields
        fields["account"].choices = [*choices, (ALL_EVENTS, "No account: every event")]

    def get_request(self) -> NewDestination:
        values = dict(self.cleaned_data)
        if values["account"] == ALL_EVENTS:
            values |= {"account": "", "all": True}
        return validate_model(NewDestination, values)
