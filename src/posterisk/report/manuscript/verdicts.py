"""The run's verdicts in a paper's words. They were reached elsewhere, and are only reworded."""

from posterisk.core.findings import Status
from posterisk.core.wording import listed, when
from posterisk.evidence.performance import Performance
from posterisk.evidence.verdicts.answer import Answer
from posterisk.evidence.verdicts.conclusion import Conclusion
from posterisk.report.manuscript.blocks import capitalised
from posterisk.report.manuscript.draft import Draft
from posterisk.report.settings import StudySetting

_CALIBRATION = {
    "good": "showed no clear miscalibration",
    "doubt": "could not be judged precisely for calibration",
    "bad": "was miscalibrated",
}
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
        said, errors = _CALIBRATION[answer.tone], _errors(setting.model)
        if errors:
            # The verdict has a margin and allows for its several tests, but a reader sees neither.
            said = f"gave risks that were {errors}"
        elif answer.sites:
            # Only the level is tested at each site, so the others are not called calibrated.
            said = f"gave risks that were too high or too low at {_of_sites(answer, setting)}"
        concerns = {f.code for f in setting.evidence.findings if f.status is Status.CONCERN}
        hidden = [fault for code, fault in _WITHIN.items() if code in concerns]
        found.append(
            said + when(hidden and answer.tone != "bad", f" overall, but {listed(hidden)}")
        )
    if (answer := verdict.get("net-benefit")) and answer.tone in _BENEFIT:
        sites = when(by_site, _AT_SITES.get(answer.tone, f" at {_of_sites(answer, setting)}"))
        found.append(_BENEFIT[answer.tone] + sites)
    name = draft.model_in(setting)
    return when(found, f"{capitalised(setting.where)}, {name} {', and '.join(found)}.")


def standing(conclusion: Conclusion) -> str:
    """What the stage that the model has reached allows."""
    if conclusion.grade == "validated":
        return "These results support a study of its effect on care in similar patients."
    if conclusion.grade == "faulty":
        return "The model should not be used without correction and further validation."
    if conclusion.stage == "external":
        return "The evidence does not yet support its use."
    return "The model needs validation in patients from another setting before any use."


def _of_sites(answer: Answer, setting: StudySetting) -> str:
    return f"{len(answer.sites)} of {len(setting.model.sites)} sites"


def _errors(model: Performance) -> str:
    """Which way the risks erred, where the interval of the O:E ratio or the slope excludes 1."""
    level = model.headline("oe_ratio").side_of(1)
    spread = 0 if model.rests_on_clipping else model.headline("calibration_slope").side_of(1)
    faults = [
        when(level, f"too {'low' if level > 0 else 'high'} on average"),
        when(spread, "too close together" if spread > 0 else "too extreme"),
    ]
    return listed(filter(None, faults))


def miscalibration(setting: StudySetting) -> str:
    answer, model = setting.evidence.verdict.get("calibration"), setting.model
    if errors := _errors(model):
        return f"The predicted risks were {errors}."
    if answer is None or answer.tone != "bad":
        return ""
    if answer.sites and not model.sites_held_out:
        return "These figures conceal miscalibration at individual sites."
    if model.sites_held_out:
        return "These means conceal miscalibration at individual sites."
    return "Despite these summaries, the calibration curve departed from the diagonal."
