"""The commands that write one file. They replace any file but a model or their own input."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, final

from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.wording import duration
from posterisk.scoring.describing.notes import conclusion_notes
from posterisk.scoring.describing.statements import how_to_name_an_action
from posterisk.scoring.graph.threads import all_cores
from posterisk.scoring.matching.reading import batch_for
from posterisk.scoring.model import RiskModel, load
from posterisk.scoring.output.files import text_output
from posterisk.scoring.output.naming import RowNames
from posterisk.scoring.output.score_files import score_file
from posterisk.scoring.output.tally import ScoreTally
from posterisk.tables.writing import write_csv


@final
@dataclass(frozen=True)
class Scored:
    findings: tuple[Finding, ...]  # about the whole batch
    tally: ScoreTally


def one_horizon(horizons: Sequence[float], verb: str) -> float | None:
    if len(set(horizons)) > 1:
        raise PosteriskError(phrase("Scores are by one time. {} once for each {horizon}.", verb))
    return horizons[0] if horizons else None


def write_scores(
    model_file: Path,
    patients: Path,
    options: Mapping[str, Any],
    explain: bool,
    outs: Sequence[Path | None],
    horizons: Sequence[float] = (),
    carry: Sequence[str] = (),
    progress: Callable[[int], None] = lambda rows: None,
) -> Scored:
    """Score a part at a time, into each of `outs`. None is standard output.

    After each part, `progress` is given the number of rows so far.
    """
    options, horizon = dict(options), one_horizon(horizons, "Score")
    model = load(model_file).at(horizon)
    model = model.with_blanks(options.pop("blanks", None))
    batch = batch_for(model, patients, options, outs[0])
    stream = model.with_unrecorded(batch.unrecorded).stream(explain)
    inputs = (model_file, patients, *(options.get(key) for key in ("mapping", "dictionary")))
    names, tally = RowNames(carry, model.schema.id), ScoreTally()
    with ExitStack() as stack, all_cores():
        writers = [stack.enter_context(score_file(out, model, stream, inputs)) for out in outs]
        for part in batch.parts:
            table = names.added(stream, part)
            tally = tally.plus(model, table)
            for write in writers:
                write(table)
            progress(tally.rows)
    # The stream gives a recorded conclusion. A person is also told when there is none.
    found = stream.findings()
    return Scored((*found, *(n for n in conclusion_notes(model.about) if n not in found)), tally)


def calculator(model_file: Path, out: Path) -> tuple[Finding, ...]:
    """Write the model as one web page, and return what its readers will be told or will lack."""
    from posterisk.service.calculator import render_calculator

    page = render_calculator(model := load(model_file))
    with text_output(out, [model_file]) as file:
        file.write(page)
    notes = _notes_for_sharing(model, "page")
    if said := how_to_name_an_action(model.about):
        return (*notes, Finding(code="no-action", status=Status.NOT_ASSESSED, message=said))
    return notes


def export(
    model: RiskModel | str | PathLike[str], out: str | PathLike[str], horizon: float | None = None
) -> tuple[Finding, ...]:
    """Write a model as code that runs without posterisk.

    Parameters
    ----------
    model : RiskModel or path
    out : path
        A file ending in .R gets a function in base R. One ending in .sql gets a query for SQLite
        and PostgreSQL, and one ending in .toml an equation file. Those two need an additive model.
    horizon : float, optional
        With a time to event, any time up to the model's last horizon; by default its first.

    Returns
    -------
    tuple
        The notes that the command prints, each with a `code` and a `message`.

    Raises
    ------
    PosteriskError
        If the model cannot be written in that language. The message says what to save instead.
    """
    from posterisk.exporting.formats import writer_for

    write = writer_for(path := Path(out).expanduser())
    loaded = (model if isinstance(model, RiskModel) else load(model)).at(horizon)
    text, findings = write(loaded, path.name)
    with text_output(path, [model]) as file:
        file.write(text)
    return (*findings, *_notes_for_sharing(loaded, "file"))


def _notes_for_sharing(model: RiskModel, what: str) -> tuple[Finding, ...]:
    notes = tuple(conclusion_notes(model.about))
    if (frame := model.schema.outcome.follow_up) is None or frame.unit:
        return notes
    by = duration(frame.horizons[0], None)
    said = f'The model has no unit of time, so the {what} can only say "by {by}".'
    repair = phrase("Before sharing it, run the study again with {time_unit}.")
    no_unit = Finding(code="no-time-unit", status=Status.CONCERN, message=said, repair=repair)
    return (no_unit, *notes)


def simulate(seed: int, out: Path, *, visits: bool) -> int:
    """Write a simulated cohort, and return its number of rows."""
    from posterisk.replications.simulator import simulate_teddy
    from posterisk.replications.visit_simulator import simulate_teddy_visits

    with text_output(out) as file:
        write_csv(table := (simulate_teddy_visits if visits else simulate_teddy)(seed), file)
    return len(table)
