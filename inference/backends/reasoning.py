"""Separating a model's reasoning from its reply, by the markers that chat templates use."""

import re

HARMONY_FINAL = "<|channel|>final<|message|>"
MARKERS = {  # the closing marker, by opening marker
    **{
        f"<{tag}>": f"</{tag}>"
        for tag in ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think")
    },
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": HARMONY_FINAL,
}
REPLY_DELIMITERS = re.compile(
    r"<\|((START|END)_RESPONSE|(begin|end)_of_solution)\|>|<\|return\|>\s*$"
)
OPENING_MARKER = re.compile(rf"\s*({'|'.join(map(re.escape, MARKERS))})")
CLOSING_MARKERS = "|".join(map(re.escape, MARKERS.values()))
# A marker between backticks or quotation marks is being discussed, not used.
CLOSING_MARKER = re.compile(rf"(?<![`'\"])({CLOSING_MARKERS})|({CLOSING_MARKERS})(?![`'\"])")
# The Harmony format, from a server that has removed its special tokens.
BARE_HARMONY = re.compile(r"\s*analysis(?=[A-Z])(.*?)(?:assistantfinal(.*))?", re.DOTALL)
OPENING_BY_CLOSING = {closing: opening for opening, closing in MARKERS.items()}


def is_marker_token(token: str) -> bool:
    """Return whether the special `token` must survive decoding for `split_reasoning` to work."""
    return any(token in marker for pair in MARKERS.items() for marker in pair)


def find_open_marker(prompt_text: str) -> str:
    """Return the opening marker that ends `prompt_text`, as in DeepSeek-R1's template, or ""."""
    return next((marker for marker in MARKERS if prompt_text.rstrip().endswith(marker)), "")


def find_unopened_marker(output: str) -> re.Match[str] | None:
    """Find a closing marker whose opening marker was in the prompt, and so is not in `output`."""
    match = CLOSING_MARKER.search(output)
    return match if match and OPENING_BY_CLOSING[match[0]] not in output[: match.start()] else None


def split_reasoning(output: str) -> tuple[str, str]:
    """Return the reasoning and the reply. Reasoning that is never closed leaves no reply."""
    blocks, index = [], 0
    if harmony := BARE_HARMONY.fullmatch(output):
        return harmony[1].strip(), harmony[2] or ""
    if not OPENING_MARKER.match(output) and (closing := find_unopened_marker(output)):
        blocks, index = [output[: closing.start()]], closing.end()
    while opening := OPENING_MARKER.match(output, index):
        marker = MARKERS[opening[1]]
        end = output.find(marker, opening.end())
        blocks.append(output[opening.end() : None if end < 0 else end])
        index = len(output) if end < 0 else end + len(marker)
    reasoning = "\n\n".join(filter(None, map(str.strip, blocks)))
    return reasoning, REPLY_DELIMITERS.sub("", output[index:])
