"""The run's verdicts in a paper's words. They were reached elsewhere, and are only reworded."""

from collections.abc import Iterator

from posterisk.core.findings import Status
from posterisk.core.wording import capitalised, listed, when
from posterisk.evidence.performance import Performance
from posterisk.evidence.verdicts.answer import Answer
from posterisk.evidence.verdicts.calibration import departures, subgroup_departures
from posterisk.evidence.verdicts.conclusion import Conclusion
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
_NOT_SIGNIFICANT = "not significantly after correction for multiple tests"
_AT_SITES = {"good": " at most sites", "doubt": " at half of the sites or more"}


def conclusion(setting: StudySetting, draft: Draft) -> str:
    verdict, by_site = setting.evidence.verdict, setting.model.sites_held_out
    found = []
    if (answer := verdict.get("calibration")) and answer.tone in _CALIBRATION:
        said, errors = _CALIBRATION[answer.tone], _errors(setting.model)
        if answer.sites:
            # Only the level is tested at each site, so the others are not called calibrated.
            said = f"gave risks that were too high or too low at {_of_sites(answer, setting)}"
        elif errors and (answer.tone != "bad" or _faults(setting.model)):
            said = f"gave risks that {errors}"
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


def _faults(model: Performance) -> str:
    return listed(each.what for each in departures(model) if each and each.is_fault)


def _errors(model: Performance) -> str:
    """Which way the risks erred. A reader sees the interval, so what fell short of a fault is said.

    It follows "risks".
    """
    doubts = [
        f"appeared {each.what} (though "
        + ("by less than the margin)" if each.is_significant else f"{_NOT_SIGNIFICANT})")
        for each in departures(model)
        if each and not each.is_fault
    ]
    return " and ".join(filter(None, [when(_faults(model), f"were {_faults(model)}"), *doubts]))


def miscalibration(setting: StudySetting) -> Iterator[str]:
    answer, model = setting.evidence.verdict.get("calibration"), setting.model
    yield when(_errors(model), f"The predicted risks {_errors(model)}.")
    if answer is None or answer.tone != "bad" or _faults(model):
        return
    if answer.sites:
        figures = "means" if model.sites_held_out else "figures"
        yield f"These {figures} conceal miscalibration at individual sites."
    else:
        yield "Despite these summaries, the calibration curve departed from the diagonal."


def in_groups(model: Performance, column: str, by: str) -> str:
    """Where the risks erred among one column's groups, by the same rule as overall."""
    errors: dict[bool, list[str]] = {True: [], False: []}
    for group, departure, figure in subgroup_departures(model, column):
        errors[departure.is_fault].append(f"{departure.what} for {group.level}{figure}")
    said = [
        when(errors[True], f"were {listed(errors[True])}"),
        when(errors[False], f"appeared {listed(errors[False])}, though {_NOT_SIGNIFICANT}"),
    ]
    return when(any(said), f"Among groups by {by}, risks {'; they '.join(filter(None, said))}.")
