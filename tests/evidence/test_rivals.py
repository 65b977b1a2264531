"""A win over regression must hold against straight lines and against splines."""

import pytest

from benchmarks.regression_wins import study
from posterisk.evidence.verdicts.conclusion import concluded
from tests.evidence.simulated import assessed, simulate, statuses

Y, TRUTH, RNG = simulate(3000)
CODE = "gain-over-logistic"


def blurred(sd):
    return TRUTH + RNG.normal(0, sd, len(Y))


CLOSE, FAIR, POOR = blurred(0.02), blurred(0.8), blurred(1.3)


@pytest.mark.parametrize(
    ("own", "logistic", "spline", "answer", "rival"),
    [
        (TRUTH, POOR, FAIR, "Yes", "spline"),
        (TRUTH, FAIR, POOR, "Yes", "logistic"),
        (TRUTH, POOR, CLOSE, "No", "spline"),
        (TRUTH, CLOSE, POOR, "No", "logistic"),
        (FAIR, POOR, TRUTH, "No, it is worse", "spline"),
    ],
)
def test_the_regression_that_fares_best_gives_the_answer(own, logistic, spline, answer, rival):
    evidence = assessed(Y, {"bayes": own, "logistic": logistic, "spline": spline}, focus="bayes")
    found = evidence.verdict[CODE]
    assert (found.answer, found.rival) == (answer, rival)
    assert f"{'with' if rival == 'spline' else 'without'} splines" in found.detail
    assert "better-model" not in evidence.verdict
    detail = concluded(evidence, "internal", {}, simulated=False, has_visits=False).detail
    assert ("simpler model" in detail) == (answer != "Yes")


@pytest.mark.parametrize("focus", ["bayes", None], ids=["study", "evaluate"])
def test_without_splines_no_win_is_claimed_but_a_tie_is_told(focus):
    evidence = assessed(Y, {"bayes": TRUTH, "logistic": POOR}, focus=focus)
    found = evidence.verdict[CODE]
    assert (found.answer, found.rival, found.status) == ("Not assessed", None, "not-assessed")
    assert "do not include 'spline'" in found.detail
    assert (
        statuses(assessed(Y, {"bayes": TRUTH, "logistic": CLOSE}, focus=focus))[CODE] == "concern"
    )


def test_beating_splines_alone_is_no_win_either():
    evidence = assessed(Y, {"bayes": TRUTH, "spline": POOR}, focus="bayes")
    assert evidence.verdict[CODE].answer == "Not assessed"


def test_a_regression_is_not_asked_to_beat_itself():
    models = {"spline": TRUTH, "logistic": POOR}
    curved = assessed(Y, models, focus="spline").verdict[CODE]
    assert (curved.answer, curved.rival) == ("Yes", "logistic")
    assert curved.question == "Does it beat logistic regression without splines?"
    straight = assessed(Y, models, focus="logistic").verdict
    assert CODE not in straight
    assert straight["better-model"].detail.startswith("Spline regression predicts better")


def test_a_short_model_that_matches_a_regression_raises_no_concern():
    evidence = assessed(Y, {"short": TRUTH, "logistic": POOR, "spline": CLOSE}, focus="short")
    assert (evidence.verdict[CODE].answer, statuses(evidence)[CODE]) == ("No", "pass")


def test_a_simulated_interaction_is_a_win_and_a_curve_is_not():
    curved, interacting = (study(truth, 2000, False, 100) for truth in ("curved", "interaction"))
    assert (curved["wins"], interacting["wins"], interacting["false"]) == (0, 1, 0)
