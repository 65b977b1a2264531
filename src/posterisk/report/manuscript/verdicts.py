"""The run's verdicts in a paper's words. They were reached elsewhere, and are only reworded."""

from posterisk.core.findings import Status
from posterisk.core.wording import listed, when
from posterisk.evidence.performance import Performance
from posterisk.evidence.verdicts.conclusion import Conclusion
from posterisk.report.manuscript.blocks import capitalised
from posterisk.report.manuscript.draft import Draft
from posterisk.report.settings import StudySetting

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
_WITHIN = {
    "subgroup-calibration": "was miscalibrated in some subgroups",
    "drift": "drifted over time",
}
_AT_SITES = {"good": " at most sites", "doubt": " at half of the sites or more"}


def conclusion(setting: StudySetting, draft: Draft) -> str:
    verdict, by_site = setting.evidence.verdict, setting.model.sites_held_out
    found = []
    if (answer := verdict.get("calibration")) and answer.tone in _CALIBRATION:
        # The verdict allows for its several tests, but a reader sees the plain intervals.
        hinted = answer.tone != "bad" and any(_sides(setting.model))
        said = _HINTED if hinted else _CALIBRATION[answer.tone]
        concerns = {f.code for f in setting.evidence.findings if f.status is Status.CONCERN}
        hidden = [fault for code, fault in _WITHIN.items() if code in concerns]
        found.append(
            said + when(hidden and answer.tone != "bad", f" overall, but {listed(hidden)}")
        )
    if (answer := verdict.get("net-benefit")) and answer.tone in _BENEFIT:
        sites = when(by_site, _AT_SITES.get(answer.tone, " at one site or more"))
        found.append(_BENEFIT[answer.tone] + sites)
    name = draft.model_in(setting)
    return when(found, f"{capitalised(setting.where)}, {name} {', and '.join(found)}.")


def standing(conclusion: Conclusion) -> str:
    """What the stage that the model has reached allows."""
    if conclusion.grade == "validated":
        return "These results support a study of its effect on care in similar patients."
    if conclusion.grade == "faulty":
        return "It should not be used without correction and further validation."
    if conclusion.stage == "external":
        return "The evidence does not yet support its use."
    return "It needs validation in new patients from another setting before any use."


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
    if answer.sites and not model.sites_held_out:
        return "These figures conceal miscalibration at individual sites."
    if model.sites_held_out:
        return "These means conceal miscalibration at individual sites."
    return "Despite these summaries, the calibration curve departed from the diagonal."
