"""The form that submits a ruling."""

from django import forms

from annotation.quality.adjudication import MAX_NOTE_LENGTH
from core.forms import Form


class RulingForm(Form):
    task = forms.IntegerField(min_value=1, max_value=2**63 - 1)
    question = forms.CharField()
    side = forms.CharField(required=False)
    turn = forms.IntegerField(min_value=1, required=False)
    # Previous and Next submit neither `label` nor `is_set`, and save only the note.
    label = forms.CharField(required=False, empty_value=None)
    is_set = forms.BooleanField(required=False)
    categories = forms.Field(widget=forms.MultipleHiddenInput, required=False)
    version = forms.CharField(required=False)
    note = forms.CharField(max_length=MAX_NOTE_LENGTH, required=False, show_hidden_initial=True)
