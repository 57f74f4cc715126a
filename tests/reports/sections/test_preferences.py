"""The sections of a comparison: preferences, ranking, position effect and verdicts."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from statsmodels.stats.multitest import multipletests

from reports.schema.systems import MajorityCounts
from tests.support.judgements import (
    PAIRWISE_COLUMNS,
    analyze_votes,
    build_report_from_rows,
    build_report_from_votes,
)

MIRRORED_LABELS = {"a": "b", "b": "a", "tie": "tie", "neither": "neither"}
VOTES = st.dictionaries(
    st.tuples(st.integers(0, 7), st.sampled_from("pqr"), st.sampled_from(["xy", "xz", "yz"])),
    st.sampled_from(list(MIRRORED_LABELS)),
    min_size=20,
).map(
    lambda votes: (
        [(item, annotator, *pair, label) for (item, annotator, pair), label in votes.items()]
        + [(9, "p", "x", "y", "a")]
    )
)


def get_estimates(question, rename_system=str):
    """Return every point estimate, under keys that do not depend on order or orientation."""
    fields = ("alpha", "fleiss_kappa", "gwet_ac1", "percent_agreement")
    estimates = {field: getattr(question, field) for field in fields}
    for pair in question.pairs:
        a, b = rename_system(pair.a), rename_system(pair.b)
        estimates |= {f"{a}>{b}": pair.win, f"{b}>{a}": pair.lose}
        estimates |= {f"{a}-{b}": pair.margin, f"{b}-{a}": -pair.margin}
        estimates[f"majority {a}>{b}"] = pair.majority.win
        estimates[f"majority {b}>{a}"] = pair.majority.lose
        for field in ("tie", "neither", "p", "alpha", "fleiss_kappa"):
            estimates[f"{field} {sorted([a, b])}"] = getattr(pair, field)
    kappas = sorted(round(pair.kappa or 0, 9) for pair in question.cohen)
    estimates |= {f"cohen {index}": kappa for index, kappa in enumerate(kappas)}
    return estimates | {rename_system(row.system): row.strength for row in question.ranking}


@given(VOTES, st.randoms())
def test_estimates_are_invariant_to_names_row_order_and_sides(votes, rng):
    systems = dict(zip("xyz", rng.sample(["k", "l", "m"], 3), strict=True))
    annotators = dict(zip("pqr", rng.sample(["s", "t", "u"], 3), strict=True))
    permuted_votes = []
    for item, annotator, a, b, label in rng.sample(votes, len(votes)):
        if rng.random() < 0.5:
            a, b, label = b, a, MIRRORED_LABELS[label]
        permuted_votes.append((item, annotators[annotator], systems[a], systems[b], label))
    expected = get_estimates(analyze_votes(votes), systems.get)
    assert get_estimates(analyze_votes(permuted_votes)) == approx(expected, abs=1e-7)


def test_clustered_holm_p_values_match_statsmodels():
    rng, scores = np.random.default_rng(0), {"a": 1, "tie": 0, "b": -1}
    rows, p_values = [["item", "chat", "annotator", "system_a", "system_b", "label"]], []
    conversations = rng.integers(60, size=200)
    for system_b, win_rate in (("y", 0.42), ("z", 0.5)):
        labels = rng.choice(list(scores), (200, 3), p=[win_rate, 0.7 - win_rate, 0.3])
        rows += [
            [item, conversations[item], annotator, "x", system_b, label]
            for (item, annotator), label in np.ndenumerate(labels)
        ]
        model = sm.OLS(np.vectorize(scores.get)(labels).mean(axis=1), np.ones(200))
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": conversations}, use_t=True)
        p_values.append(fit.pvalues[0])
    question = build_report_from_rows(rows, cluster="chat", **PAIRWISE_COLUMNS).questions["label"]
    assert [pair.panel_p for pair in question.pairs] == approx(
        multipletests(p_values, method="holm")[1]
    )


def test_counts_distinguish_tie_neither_and_no_majority():
    votes = [
        (item, annotator, "x", "y", label)
        for item, labels in enumerate(["a a b", "a tie b", "neither neither tie", "b b b"])
        for annotator, label in enumerate(labels.split())
    ]
    [pair] = analyze_votes(votes).pairs
    assert (pair.win, pair.tie, pair.lose, pair.neither) == (3, 2, 5, 2)
    assert pair.majority == MajorityCounts(win=1, tie=0, lose=1, neither=1, none=1)


@pytest.mark.parametrize(
    ("votes", "reason"),
    [(["xya", "xya"], "never loses"), (["xya", "xyb", "vwa", "vwb"], "disconnected")],
)
def test_divergent_ranking_has_note(votes, reason):
    question = analyze_votes([(item, "p", *vote) for item, vote in enumerate(votes)])
    assert {row.strength for row in question.ranking} == {None}
    assert reason in " ".join(question.notes)


def test_ranking_counts_tie_as_half_win():
    ranking = analyze_votes([(0, "p", "x", "y", "a"), (1, "p", "x", "y", "tie")]).ranking
    assert [row.strength for row in ranking] == approx([np.log(3) / 2, -np.log(3) / 2])


def test_left_bias_gives_position_effect_and_no_winner():
    votes = [(item, item % 5, *("xy" if item % 2 else "yx"), "a") for item in range(40)]
    question = analyze_votes(votes)
    assert question.position.percent_left == 100 and question.position.ci[0] > 50
    assert question.pairs[0].significant is False


def test_influential_annotator_is_reported():
    votes = [(100 + item, "biased", "x", "y", "a") for item in range(30)]
    votes += [(item, name, "x", "y", "ab"[item % 2]) for item in range(30) for name in ("p", "q")]
    question = build_report_from_votes(votes, inference="panel").questions["label"]
    assert question.pairs[0].significant
    assert [(row.annotator, row.winner_without) for row in question.deciders] == [("biased", None)]
