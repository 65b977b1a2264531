"""Small pieces of English that captions and sentences share."""

from posterisk.report import numbers
from posterisk.study.evidence.patients_records import Grid
from posterisk.study.results import Results

# The event rates of stratified folds differ by less than this share, which is not worth a sentence.
_SAME_THRESHOLD = 0.05


def when(condition: object, text: str) -> str:
    return text if condition else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str], most: int = 8) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"]), listed(list("abcde"), most=3)
    ('a', 'a, b and c', 'a, b, c and 2 more')
    """
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def pooling_note(results: Results) -> str:
    """For the caption of anything that pools held-out sites."""
    note = " The held-out sites are pooled here, which can mislead: see Sites."
    return when(results.assessed.sites_held_out, note)


def threshold_note(results: Results) -> str:
    """For anything decided at the threshold, when the folds' own thresholds differ."""
    model = results.models[results.focus]
    low, high = model.threshold_range or (0, 0)
    return when(
        high - low > _SAME_THRESHOLD * model.threshold,
        f" Each fit of the main model chose its own threshold, from {numbers.percent(low)} to "
        f"{numbers.percent(high)}; net benefit is priced at {numbers.level(model.threshold)}.",
    )


def binned_note(grid: Grid) -> str:
    hidden = f" Small bins are hidden ({grid.hidden_cells:,} here)."
    return " Patients are binned; a larger dot holds more." + when(grid.hidden_cells, hidden)
