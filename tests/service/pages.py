"""Entering patients in a calculator, and holding what it shows to Python's results."""

import json
from dataclasses import replace

import numpy as np
import pytest

from posterisk.cohort.cohort import Patients
from posterisk.cohort.target import BinaryTarget
from posterisk.models.missing.copula import fit_joint
from posterisk.models.registry import MODELS
from posterisk.models.training import Training
from posterisk.scoring.summary import summarise
from posterisk.scoring.wording import interval, percent_beside, reasons
from tests.scoring import examples

READY = '#results[aria-busy="false"]'
ENTER = """(texts) => {
  texts.forEach((text, place) => (document.getElementById(`field-${place}`).value = text));
  document.getElementById("patient").dispatchEvent(new Event("input"));
}"""
SHOWN = """() => JSON.stringify({
  ...shown.result, ...shown.explanation, flags: [...shown.result?.flags ?? []], draws: null,
  curves: shown.result?.curves?.map((curve) => [...curve]),
})"""

# Such a test may use only the verbs of `firefox.Page`.
in_each_browser = pytest.mark.parametrize("opened", ["chromium", "firefox"], indirect=True)


def enter(page, patient=()):
    """What the page holds, once it has worked out all it shows."""
    page.evaluate(ENTER, ["" if np.isnan(x) else f"{x:g}" for x in patient])
    page.wait_for_selector(READY)
    return json.loads(page.evaluate(SHOWN))


def saveable(*, timed):
    return [
        name
        for name, m in MODELS.items()
        if m.takes("timed" if timed else "binary") and not m.why_not_saved
    ]


def patients(extra=0):
    """An ordinary patient, one with gaps, and two who between them earn every kind of flag."""
    values = examples.cohort(rows=4, extra=extra, seed=1)[1]
    values[1, [1, 2, 5]] = np.nan
    values[2, :6] = 152, 91, np.nan, 1, 1, 3
    values[3, :3] = 1.7, 75, 900
    return values


def with_joint(model, states=(2, 5), extra=0):
    """The made-up model, able to draw unknown values. Its marker and stage can be not measured."""
    values, rng = examples.cohort(extra=extra)[1], np.random.default_rng(0)
    target = BinaryTarget((values[:, 0] > 175) * 1)
    training = Training(model.schema.predictors, values, target, np.arange(len(values)))
    return examples.with_profile(model, joint=fit_joint(training, states, rng))


def with_value(predictor, x):
    label, words = predictor.label or predictor.name, predictor.words
    if np.isnan(x):
        return f"{label} (left empty)"
    value = predictor.levels[int(x)] if predictor.levels else f"{x:g}"
    plain = f"{value}\xa0{words.unit}" if words.unit and not predictor.levels else value
    return f"{label} =\xa0{words.levels.get(value, plain)}"


def assert_agrees(page, model, values, by=None):
    """Every blank is entered as an empty field."""
    model = model.with_blanks(model.joint and "unknown")
    scores = model.assess(Patients(values), explain=True)
    summary, explained, predictors = scores.summary, scores.explanation, model.schema.predictors
    decisions = scores.columns(model.schema)["decision"]
    results = []
    for row, patient in enumerate(values):
        results.append(shown := enter(page, patient))
        found = [[reason[name] for reason in shown["reasons"]] for name in ("value", "low", "high")]
        assert shown["risk"] == pytest.approx(summary.risk[row], abs=1e-9)
        assert shown["baseline"] == pytest.approx(explained.baseline[row], abs=1e-9)
        assert shown["error"] == pytest.approx(explained.error[row].max(), abs=1e-9)
        assert found[0] == pytest.approx(explained.values[row], abs=1e-9)
        if summary.low is None:
            assert {shown["low"], shown["high"], *found[1], *found[2]} == {None}
        else:
            expected = [
                summary.low[row],
                summary.high[row],
                *explained.low[row],
                *explained.high[row],
            ]
            limits = [shown["low"], shown["high"], *found[1], *found[2]]
            assert limits == pytest.approx(expected, abs=1e-9)
        flags = tuple(
            f"{'blanks' if at is None else predictors[at].name}: {why}"
            for at, why in shown["flags"]
        )
        assert flags == scores.flags.get(row, ())
        best = scores.measure_next.get(row)
        assert shown["next"] == (best and pytest.approx(best._asdict(), abs=1e-7))
        labels = list(map(with_value, predictors, patient))
        assert page.inner_text("#reasons") == reasons(explained.values[row], labels)
        risk = percent_beside(summary.risk[row], summary.threshold)
        assert page.inner_text("#risk") == f"{risk}%"
        if summary.low is not None:
            assert interval(summary.low[row], summary.high[row]) in page.inner_text("#interval")
        assert page.inner_text("#decision").lower() == decisions[row].replace("refer", "uncertain")
        if by:
            assert page.inner_text("#risk-heading").lower() == f"risk by {by}".lower()
            assert_curves_agree(shown["curves"], model, patient)
    return results


def assert_curves_agree(curves, model, patient):
    causes = filter(None, [model.posterior, model.posterior.competing()])
    for curve, posterior in zip(curves, causes, strict=True):
        assert (curve[0][0], curve[0][1]["risk"]) == (0, 0)
        assert curve[-1][0] == max(model.schema.outcome.follow_up.horizons)
        for time, point in curve[1:]:
            summary = summarise(
                replace(model, posterior=posterior.at(time)).filled, patient[None], model.threshold
            )
            for name, found in point.items():
                expected = getattr(summary, name)
                assert found == (None if expected is None else pytest.approx(expected[0], abs=1e-9))
