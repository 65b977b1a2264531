"""Small pieces of English that captions and sentences share."""

from posterisk.study.evidence.patients_records import Grid
from posterisk.study.results import Results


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


def binned_note(grid: Grid) -> str:
    hidden = f" Bins of under five patients are hidden ({grid.hidden_cells:,} here)."
    return " Patients are binned; a larger dot holds more." + when(grid.hidden_cells, hidden)
