"""What a study is about: its event, and the names of its predictors."""

from posterisk.study.results import Results


def event_of(results: Results) -> str:
    outcome = results.outcome
    return f"{outcome.label or outcome.name} = {outcome.event}"


def event_rate(results: Results) -> float:
    return results.assessed.events / results.assessed.rows


def predictor_labels(results: Results) -> dict[str, str]:
    return {each.name: each.label or each.name for each in results.cohort.table}
