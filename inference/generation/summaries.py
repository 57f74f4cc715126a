"""Counting what happened in a chunk, and wording the totals of a job."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from core.jobs import queue
from core.models import Job
from inference.completions import FAILURE_LABELS, TokenUsage, sum_usage
from inference.generation.responses import GeneratedResponse

WARNING_LABELS = {  # by key of a chunk's result
    "cut": "Prompts truncated to fit the context window, oldest turns first",
    "trimmed_at_stop": "Responses ended at a line break or another stop sequence",
    "trimmed_at_token_limit": "Responses trimmed at the token budget",
}


def summarize_responses(responses: Collection[GeneratedResponse]) -> dict[str, Any]:
    """Return a chunk's result. Every viewer can read it, so it has no message from a server."""
    completions = [completion for response in responses for completion in response.completions]
    failure_counts = Counter(response.failure.cause for response in responses if response.failure)
    stored = [response for response in responses if not response.failure]
    trim_counts = Counter(
        cause for response in stored for cause in {c.trim_cause for c in response.completions}
    )
    return {
        "cut": sum(response.is_truncated for response in stored),
        "empty": failure_counts["empty"],
        "failed": dict(failure_counts),
        "trimmed_at_stop": trim_counts["stop"],
        "trimmed_at_token_limit": trim_counts["token_limit"],
        "refused_fields": sorted({name for c in completions for name in c.refused_fields}),
        "usage": sum_usage(completion.usage for completion in completions)._asdict(),
    }


def format_failure_counts(counts: Mapping[str, int]) -> str:
    causes = (f"{label}: {counts[key]:,}" for key, label in FAILURE_LABELS.items() if key in counts)
    return f"Failed items: {sum(counts.values()):,} ({'; '.join(causes)})."


def format_job_remarks(job: Job) -> list[str]:
    """Return a sentence for each non-zero total of `job`, except its failures."""
    results = queue.get_results(job)
    totals = {key: sum(result.get(key, 0) for result in results) for key in WARNING_LABELS}
    remarks = [f"{WARNING_LABELS[key]}: {total:,}." for key, total in totals.items() if total]
    if names := sorted({name for result in results for name in result.get("refused_fields", [])}):
        remarks.append(f"The endpoint refused these, so they were not used: {', '.join(names)}.")
    usage = sum_usage(TokenUsage(**result.get("usage", {})) for result in results)
    if any(usage):
        reasoning = f" ({usage.reasoning_tokens:,} of reasoning)" if usage.reasoning_tokens else ""
        remarks.append(
            f"Tokens: {usage.prompt_tokens:,} in, {usage.completion_tokens:,} out{reasoning}."
        )
    return remarks
