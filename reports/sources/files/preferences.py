"""Reads which two systems a row compares, and which of them it prefers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from analysis.arrays import BoolArray, EncodedColumn, combine_codes, encode_column
from analysis.comparison import OUTCOMES
from core.exceptions import UserError
from core.names import format_names
from reports.judgements import Judgements, LabelColumn
from reports.scales import merge_spellings, normalize_label

# In the order of `--choices`.
DEFAULT_LABELS = {
    "a": ["a", "left", "model_a", "system_a"],
    "b": ["b", "right", "model_b", "system_b"],
    "tie": ["tie", "equal", "same", "both"],
    "neither": ["neither", "both_bad", "tie (bothbad)"],
}


def add_pairing(
    judgements: Judgements, columns: list[EncodedColumn], choices: list[str], has_label: BoolArray
) -> None:
    """Set `judgements.pairing` from the two system `columns`, and convert labels to outcomes."""
    first, second = columns
    name_codes, names = encode_column([*first.names, *second.names])
    codes = name_codes[np.concatenate([first.codes, len(first.names) + second.codes])]
    (codes, names), notes = merge_spellings(EncodedColumn(codes, names), str.casefold)
    judgements.notes += notes
    sides = [EncodedColumn(side_codes, names) for side_codes in np.split(codes, 2)]
    if count := int((has_label & (sides[0].codes == sides[1].codes)).sum()):
        judgements.notes.append(f"Rows that compare a system with itself were left out: {count:,}.")
    questions = judgements.questions
    judgements.questions = [parse_outcomes(question, sides, choices) for question in questions]
    system_columns = [[names[code] for code in side.codes.tolist()] for side in sides]
    judgements.set_systems(system_columns, np.ones(len(has_label), bool))
    assert judgements.pairing
    judgements.unit = combine_codes(judgements.unit, judgements.pairing.pair)


def get_outcomes_by_label(choices: Sequence[str]) -> dict[str, str]:
    if not choices:
        return {label: outcome for outcome, labels in DEFAULT_LABELS.items() for label in labels}
    outcomes = dict(zip(map(normalize_label, choices), DEFAULT_LABELS, strict=False))
    if not 2 <= len(outcomes) == len(choices):
        raise UserError("--choices takes two to four different labels: A,B[,TIE[,NEITHER]].")
    return outcomes


def parse_outcomes(
    question: LabelColumn, sides: list[EncodedColumn], choices: Sequence[str]
) -> LabelColumn:
    """Without `choices`, a label may be one of `DEFAULT_LABELS` or the name of the winner."""
    labels, notes = merge_spellings(question.labels)
    keys = list(map(normalize_label, labels.names))
    outcomes_by_label = get_outcomes_by_label(choices)
    outcomes = np.array([outcomes_by_label.get(key, "") for key in keys], "U7")[labels.codes]
    code_by_key = {key: code for code, key in enumerate(keys) if key}
    for side, systems in [] if choices else zip("ab", sides, strict=True):
        label_codes = [code_by_key.get(normalize_label(name), -1) for name in systems.names]
        is_named = np.take(label_codes, systems.codes) == labels.codes
        if (is_named & (outcomes != "") & (outcomes != side)).any():
            raise UserError(
                f"The labels in {question.name!r} could mean a side or a system of that name. "
                "If they mean sides, say so with --choices A,B."
            )
        outcomes[is_named] = side

    is_comparable = sides[0].codes != sides[1].codes
    unknown = Counter(labels.names[code] for code in labels.codes[(outcomes == "") & is_comparable])
    del unknown[""]
    if unknown and not np.isin(outcomes, ["a", "b"]).any():
        raise UserError(
            f"No label in {question.name!r} is a choice of system. Its labels are: "
            f"{format_names(label[:40] for label in unknown)}. Name them with --choices A,B[,TIE]."
        )
    if unknown:
        counts = [f"{label[:40]!r} ({count:,})" for label, count in unknown.most_common()]
        summary = f"{unknown.total():,} in all: {format_names(counts)}"
        notes.append(f"Labels that are no choice were left out, {summary}.")
    outcomes[~is_comparable] = ""
    return LabelColumn(question.name, encode_column(outcomes.tolist()), order=OUTCOMES, notes=notes)
