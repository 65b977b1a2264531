"""The run's verdicts in a paper's words. They were reached elsewhere, and are only reworded."""

from collections.abc import Iterator

from posterisk.core import numbers
from posterisk.core.findings import Status
from posterisk.core.wording import listed, when
from posterisk.evidence.comparisons import Comparison
from posterisk.evidence.performance import Performance
from posterisk.evidence.verdicts.answer import Answer
from posterisk.evidence.verdicts.contrasts import dispute
from posterisk.report.manuscript.blocks import capitalised
from posterisk.report.manuscript.draft import Draft
from posterisk.report.settings import StudySetting
from posterisk.report.topics.model_table import journal_style

_CALIBRATION = {
    "good": "showed no clear miscalibration",
    "doubt": "could not be judged precisely for calibration",
    "bad": "was miscalibrated",
}
_HINTED = "showed signs of miscalibration that were small or inconclusive"
_BENEFIT = {
    "good": "had more net benefit than treating all or none",
    "doubt": "had no clear net benefit over treating all or none",
    "bad": "had less net benefit than treating all or none",
}
_AT_SITES = {"good": " at most sites", "doubt": " at half of the sites or more"}
_LOSSES = {"log_loss": "log loss", "brier": "Brier score"}
_GAIN = "gain-over-"


def conclusion(setting: StudySetting, draft: Draft) -> str:
    verdict, by_site = setting.evidence.verdict, setting.model.sites_held_out
    found = []
    if (answer := verdict.get("calibration")) and answer.tone in _CALIBRATION:
        # The verdict allows for its several tests, but a reader sees the plain intervals.
        hinted = answer.tone != "bad" and any(_sides(setting.model))
        found.append(_HINTED if hinted else _CALIBRATION[answer.tone])
    if (answer := verdict.get("net-benefit")) and answer.tone in _BENEFIT:
        sites = when(by_site, _AT_SITES.get(answer.tone, " at one site or more"))
        found.append(_BENEFIT[answer.tone] + sites)
    name = draft.name(setting.evidence.focus)
    return when(found, f"{capitalised(setting.where)}, {name} {', and '.join(found)}.")


def rivals(draft: Draft, *, figures: bool) -> Iterator[str]:
    """A sentence for each planned question, and for each simpler model."""
    results = draft.results
    own = capitalised(draft.name(results.focus))
    for code, answer in results.verdict.items():
        if answer.tone == "none":
            continue
        if code == "added-value":
            asked = next(
                each
                for each in results.contrasts
                if each.topic == "added" and each.model == results.focus
            )
            rival = asked.rival
            said = f"Adding {draft.labels(asked.columns)} {_added(answer)} the predictions"
        elif code.startswith(_GAIN):
            rival = answer.rival or code.removeprefix(_GAIN)
            planned = rival in results.rivals
            said = f"{own} {_against(answer, planned=planned)} {draft.name(rival)}"
        else:
            continue
        yield said + when(figures, f" ({_figures(draft, rival)})") + "."
        planned_here = (each for each in results.contrasts if figures and each.rival == rival)
        yield from filter(None, (dispute(each, results) for each in planned_here))
    if "better-model" in results.verdict:
        yield f"At least one other model predicted better than {draft.name(results.focus)}."


def _added(answer: Answer) -> str:
    return {"good": "improved", "bad": "did not improve"}.get(
        answer.tone, "did not clearly improve"
    )


def _against(answer: Answer, *, planned: bool) -> str:
    """Against a score in use, a bad tone also covers a gain that was ruled out."""
    if answer.tone == "good":
        return "predicted better than"
    if answer.tone == "bad" and not planned:
        return "predicted worse than"
    concern = answer.status is Status.CONCERN
    return "predicted no better than" if concern else "was not clearly better than"


def _figures(draft: Draft, rival: str) -> str:
    """Both models' headline figures, since a paired difference would pool any held-out sites."""
    results = draft.results
    paired = comparison_of(draft, rival)
    models = [results.models[key] for key in (results.focus, rival)]
    ranks = any(each.rival == rival and each.measure == "auc" for each in results.contrasts)
    shown = []
    for metric, name in {"auc": "AUC", paired.loss: _LOSSES[paired.loss]}.items():
        own, other = (model.headline(metric).estimate for model in models)
        if own is not None and other is not None:
            shown.append(
                f"{name} {journal_style(metric)(own)} versus {journal_style(metric)(other)}"
            )
    p = (paired.delong if ranks else paired.loss_test).adjusted
    return "; ".join(shown) + ("" if p is None else f", {numbers.p_phrase(p)}")


def comparison_of(draft: Draft, rival: str) -> Comparison:
    pair = {draft.results.focus, rival}
    return next(each for each in draft.results.comparisons if {each.model, each.reference} == pair)


def _sides(model: Performance) -> tuple[int, int]:
    """The side of 1 on which the intervals of the O:E ratio and the slope lie, or 0."""
    spread = 0 if model.rests_on_clipping else model.headline("calibration_slope").side_of(1)
    return model.headline("oe_ratio").side_of(1), spread


def miscalibration(setting: StudySetting) -> str:
    """Which way the risks erred, when they were judged to."""
    answer, model = setting.evidence.verdict.get("calibration"), setting.model
    if answer is None or answer.tone != "bad":
        return ""
    level, spread = _sides(model)
    faults = [
        when(level, f"too {'low' if level > 0 else 'high'} on average"),
        when(spread, "too close together" if spread > 0 else "too extreme"),
    ]
    if any(faults):
        return f"The predicted risks were {listed(filter(None, faults))}."
    if model.sites_held_out:
        return "These means conceal miscalibration at individual sites."
    return "Despite these summaries, the calibration curve departed from the diagonal."
