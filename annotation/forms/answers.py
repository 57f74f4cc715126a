"""The filters of the Answers page."""

from typing import Any

from django import forms

from annotation.kinds import get_questions
from annotation.models import Study
from annotation.quality.answers import AnswerQuery, is_comparison, list_label_filters
from core.forms import Form, make_choices
from core.validation import validate_model


class AnswerFilterForm(Form):
    search = forms.CharField(
        label="Written text contains", widget=forms.SearchInput, required=False
    )
    label = forms.ChoiceField(required=False)
    system = forms.ChoiceField(label="System shown", required=False)
    preferred = forms.ChoiceField(label="System preferred", required=False)
    annotator = forms.CharField(label="Annotator’s pseudonym", required=False)
    item = forms.CharField(label="Item id", required=False)
    rows = forms.ChoiceField(
        label="Status", choices={"counted": "Counted", "all": "Any"}, required=False
    )

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data)
        questions = get_questions(study)
        fields: dict[str, Any] = self.fields
        for name, values in (
            ("label", list_label_filters(study)),
            ("system", study.systems),
            ("preferred", study.systems if any(map(is_comparison, questions)) else []),
        ):
            fields[name].choices = make_choices(values, "Any")
            if not values:
                del fields[name]
        if questions and not any(question.measurement == "text" for question in questions):
            del fields["search"]

    def get_query(self) -> AnswerQuery:
        values = {name: value for name, value in self.cleaned_data.items() if value}
        return validate_model(AnswerQuery, values)
