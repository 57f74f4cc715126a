"""The schema of a study's config: instructions, questions, practice and attention checks."""

import re
from contextlib import AbstractContextManager
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    field_validator,
    model_validator,
)

from core.languages.activation import DEFAULT_LANGUAGE, Language, use_language
from core.languages.tags import normalize_tag
from core.validation import Line, StrictModel, Text, validate_model
from dialogues.messages import ResponseContent, load_response
lazy from core.languages import overrides

MAX_TURN_COUNT = 100
MAX_CHAT_TURN_COUNT = MAX_TURN_COUNT // 2
MAX_QUESTION_COUNT = 30
MAX_CHOICE_COUNT = 30  # each has a key; see `annotation.questions.buttons`
MAX_RESPONSE_COUNT = 8  # displayed in one task
CHAT_SETTINGS = (  # the `StudyConfig` fields that only a kind with bots reads
    *("min_turns", "max_turns", "max_message_length", "max_messages_per_minute"),
    *("min_reply_seconds", "max_model_calls", "show_target", "control_bot"),
)
DEFAULT_CONSENT = """\
This is a research study about conversation. You will read short dialogues and answer questions \
about them. Some of the texts may be written by a computer, and could be odd or offensive.

We record your answers, how long each takes, whether text was pasted and a scrambled form of your \
network address, under a random name. If you came by a personal link or from a crowd platform, the \
researchers also know your name or id there. We use these records to check the quality of the \
work, and some tasks may be attention checks. Your answers may be published under the random name, \
so please write nothing personal.

Taking part is voluntary. You can stop at any time, or withdraw and have your answers deleted."""


def check_choice_value(value: str) -> str:
    if not re.fullmatch(r"-?[A-Za-z0-9][A-Za-z0-9_-]*", value):
        raise ValueError("must be a number, or letters and digits joined by _ or -")
    return value


def check_question_key(key: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", key):
        raise ValueError("must start with a letter and have only letters, digits, _ and -")
    return key


ChoiceValue = Annotated[str, Field(max_length=50), AfterValidator(check_choice_value)]
QuestionKey = Annotated[str, Field(max_length=50), AfterValidator(check_question_key)]
Level = Literal["nominal", "ordinal"]
SliderNumber = Annotated[float, Field(ge=-1e6, le=1e6)]
# One value may be written without the list.
ValueList = Annotated[
    list[Line],
    Field(max_length=MAX_CHOICE_COUNT),
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
]


class Choice(StrictModel):
    """`value` is stored in answers; the other fields are displayed."""

    value: ChoiceValue
    label: Line = ""
    definition: Line = ""
    example: Line = ""


class QuestionConfig(StrictModel):
    key: QuestionKey
    prompt: Line = Field(min_length=1)
    help: Line = ""
    type: Line | None = None  # None for the default of the study's kind
    required: bool = True
    allow_na: bool = False
    show_if: dict[QuestionKey, ValueList] = {}  # the accepted values, by an earlier question's key
    per_turn: bool = False
    per_response: bool = False
    # Each type reads some of the following, and has its own defaults for them.
    level: Level | None = None
    choices: list[Choice] = Field(default=[], max_length=MAX_CHOICE_COUNT)
    min: SliderNumber | None = None
    max: SliderNumber | None = None
    step: Annotated[SliderNumber, Field(ge=0.001)] | None = None
    points: Literal[2, 3, 5, 7] | None = None

    @field_validator("choices")
    @classmethod
    def reject_duplicate_choices(cls, choices: list[Choice]) -> list[Choice]:
        if len({choice.value.casefold() for choice in choices}) < len(choices):
            raise ValueError("two choices have the same value")
        return choices


class MessageConfig(StrictModel):
    role: Literal["system", "user", "assistant"]
    content: Text


MessageList = Annotated[list[MessageConfig], Field(min_length=1, max_length=MAX_TURN_COUNT)]
# The tag selects one member of the union, so that an error describes only that one.
ResponseConfig = Annotated[
    Annotated[Text, Tag("text")] | Annotated[MessageList, Tag("messages")],
    Discriminator(lambda value: "messages" if isinstance(value, list) else "text"),
]


class Exercise(StrictModel):
    """A task with known answers, for the practice round or an attention check."""

    model_config = ConfigDict(serialize_by_alias=True)

    context: list[Text] = Field(default=[], max_length=MAX_TURN_COUNT)
    roles: list[Literal["user", "assistant"]] | None = None  # None if the speakers alternate
    system_prompt: Text = ""
    target: Text = ""
    knowledge: Text = ""
    responses: list[ResponseConfig] = Field(default=[], max_length=MAX_RESPONSE_COUNT)
    # What passes, by question key, in the terms of `Question.is_expected`.
    expected_answers: dict[QuestionKey, ValueList] = Field(default={}, alias="right")
    feedback: Text = ""

    @model_validator(mode="after")
    def check_turns(self) -> Self:
        if not (self.context or self.responses or self.target):
            raise ValueError("needs a context, a target or responses")
        if self.roles is not None and len(self.roles) != len(self.context):
            raise ValueError(
                f"roles has {len(self.roles)} value(s), and context has {len(self.context)}"
            )
        return self

    def list_response_contents(self) -> list[ResponseContent]:
        return [
            response if isinstance(response, str) else load_response("", list(map(dict, response)))
            for response in self.responses
        ]


class StudyConfig(StrictModel):
    title: Line = Field(min_length=1)
    consent: Text = Field(default=DEFAULT_CONSENT, min_length=1)
    instructions: Text = Field(min_length=1)
    questions: list[QuestionConfig] = Field(default=[], max_length=MAX_QUESTION_COUNT)
    # Asked once, after consent. See `annotation.questionnaire`.
    questionnaire: list[QuestionConfig] = Field(default=[], max_length=MAX_QUESTION_COUNT)
    language: Annotated[Line, AfterValidator(normalize_tag)] = DEFAULT_LANGUAGE
    strings: dict[Text, Text | dict[Line, Text]] = {}  # overrides, by English text
    text_format: Literal["auto", "markdown", "plain"] = "auto"
    show_system_prompt: bool = False
    show_knowledge: bool = False
    split_tie: bool = False
    whole_conversations: bool = False  # names a pair "Conversation 1" and 2, not "Reply 1" and 2
    practice: list[Exercise] = Field(default=[], max_length=50)
    pass_mark: int = Field(default=0, ge=0, le=100)  # percent of the practice round
    checks: list[Exercise] = Field(default=[], max_length=200)
    auto_checks: QuestionKey | None = None  # the question that an unrelated response must lose on
    check_every: int = Field(default=10, ge=2, le=1_000)
    # Of a chat study. A turn is one message of the annotator's, with its reply.
    min_turns: int = Field(default=3, ge=1, le=MAX_CHAT_TURN_COUNT)
    max_turns: int = Field(default=10, ge=1, le=MAX_CHAT_TURN_COUNT)
    max_message_length: int = Field(default=1_000, ge=20, le=10_000)  # characters
    max_messages_per_minute: int = Field(default=40, ge=1, le=10_000)  # of one participant
    min_reply_seconds: float = Field(default=2, ge=0, le=30)
    max_model_calls: int | None = Field(default=None, ge=1, le=10**9)  # see `ChatUsage`
    show_target: bool = False
    control_bot: Line | None = None  # a deliberately bad bot, which serves as the attention check

    @model_validator(mode="after")
    def reject_duplicate_keys(self) -> Self:
        for questions in (self.questions, self.questionnaire):
            if len({question.key.casefold() for question in questions}) < len(questions):
                raise ValueError("two questions have the same key")
        return self

    def use_language(self) -> AbstractContextManager[None]:
        """Return a context in which `gettext` gives the texts that annotators read."""
        return use_language(Language(self.language, self.strings))

    def is_practice_passed(self, passed_count: int) -> bool:
        """Return whether passing this many practice tasks reaches `pass_mark`."""
        return 100 * passed_count >= self.pass_mark * len(self.practice)

    def with_changes(self, changes: dict[str, Any]) -> StudyConfig:
        """Only new overrides are checked: a stored one may be for a text of an earlier release."""
        config = validate_model(StudyConfig, self.model_dump() | changes)
        if (config.language, config.strings) != (self.language, self.strings):
            strings = config.strings.items()
            overrides.check_overrides(
                {key: text for key, text in strings if self.strings.get(key) != text}
            )
            overrides.check_language(config.language, config.strings)
        return config
