"""Getting a back end's votes, by the likelihood of each choice or from its written reply."""

from collections.abc import Mapping, Sequence

from annotation.config import StudyConfig
from annotation.kinds import get_kind
from annotation.kinds.base import TaskContent
from annotation.localization import localize_config
from inference.backends.base import (
    Backend,
    CancellationCheck,
    ChoicePrompt,
    DecodingOptions,
    Prompt,
    ignore_cancellation,
)
from inference.completions import Failure, TokenUsage, sum_usage
from inference.judges.prompts import JudgePrompt
from inference.judges.targets import VoteTarget
from inference.judges.votes import UNPARSED, Vote


def build_prompts(
    backend: Backend,
    kind_name: str,
    config: StudyConfig,
    targets: Sequence[VoteTarget],
    contents: Mapping[int, TaskContent],
) -> list[JudgePrompt]:
    """`contents` has what annotators see of each task, by its id."""
    config = localize_config(config)
    with config.use_language():
        questions = {row.key: row for row in get_kind(kind_name).build_questions(config)}
        return [
            JudgePrompt(
                config,
                target._replace(question=questions[target.question.key]),
                contents[target.task.id],
                backend.escape_text,
            )
            for target in targets
        ]


def build_choice_prompt(prompt: JudgePrompt) -> ChoicePrompt:
    return ChoicePrompt(prompt.build_scoring_messages(), [option.key for option in prompt.options])


def collect_votes(
    backend: Backend,
    prompts: Sequence[JudgePrompt],
    options: DecodingOptions,
    check_cancelled: CancellationCheck = ignore_cancellation,
) -> tuple[list[Vote], TokenUsage]:
    """A prompt that is too long is a missing vote. It is never shortened."""
    votes = []
    if backend.can_score_choices:
        scores = backend.score_choices(list(map(build_choice_prompt, prompts)), check_cancelled)
        for prompt, result in zip(prompts, scores, strict=True):
            if isinstance(result, Failure):
                votes.append(Vote(prompt.target, "", result.cause))
            else:
                label, rationale = prompt.read_probabilities(result)
                votes.append(Vote(prompt.target, label, "", rationale))
        return votes, TokenUsage()
    requests = [
        Prompt(prompt.build_generation_messages(), prompt.tag, is_whole_reply=True)
        for prompt in prompts
    ]
    completions = backend.complete_prompts(requests, options, check_cancelled)
    for prompt, completion in zip(prompts, completions, strict=True):
        if completion.failure:  # its message is not kept, since it may name a host
            votes.append(Vote(prompt.target, "", completion.failure.cause))
        else:
            label, rationale = prompt.read_reply(completion.text)
            votes.append(Vote(prompt.target, label, "" if label else UNPARSED, rationale))
    return votes, sum_usage(completion.usage for completion in completions)
