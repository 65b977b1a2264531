"""What a study is about: its patients, its event and the names of its predictors."""

from posterisk.report.phrases import counted
from posterisk.study.results import Results


def event_of(results: Results) -> str:
    outcome = results.outcome
    return f"{outcome.label or outcome.name} = {outcome.event}"


def patients_of(results: Results) -> str:
    return counted(results.cohort.patients, "simulated patient" if results.simulated else "patient")


def unit_of(results: Results) -> str:
    """What the metrics count, which is not patients when they have several rows."""
    return "patient" if results.assessed.rows == results.assessed.patients else "row"


def event_rate(results: Results) -> float:
    return results.assessed.events / results.assessed.rows


def predictor_labels(results: Results) -> dict[str, str]:
    return {each.name: each.label or each.name for each in results.cohort.table}
