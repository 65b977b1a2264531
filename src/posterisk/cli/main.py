"""The commands. Each imports its work when it runs, so that `--help` is quick."""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from posterisk.cli.options import with_flags
from posterisk.cli.size import size
from posterisk.cli.terminal import say_written, saying_if_replaced, show_checks, warn, watch
from posterisk.core.allocation import tune_allocation
from posterisk.core.errors import PosteriskError, StudyInterrupted
from posterisk.core.options.flags import as_flag, in_flags
from posterisk.core.version import __version__

app = typer.Typer(
    help="Validated Bayesian risk models from a cohort file. Try: posterisk app",
    add_completion=False,
    no_args_is_help=True,
    # A traceback's local variables would show patients' values.
    pretty_exceptions_enable=False,
)

Given = dict[str, Any]
CohortOrPlan = Annotated[Path, typer.Argument(help="A cohort file, or a plan ending in .toml.")]
ModelFile = Annotated[Path, typer.Argument(help="A model.posterisk file, or an equation file.")]
NewCohort = Annotated[Path, typer.Argument(help="A new cohort, with outcomes.")]
OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
OutFile = Annotated[Path, typer.Option(metavar="FILE", help="The file to write or replace.")]
Horizon = Annotated[
    list[float] | None,
    typer.Option(metavar="H", help="Give the risk by this time; by default the first horizon."),
]


def _switch(flag: str, text: str, **more: Any) -> Any:
    return typer.Option(flag, metavar=" ", help=text, **more)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"posterisk {__version__}")
        raise typer.Exit


_VERSION = _switch("--version", "Show the version.", callback=_show_version)


@app.callback()
def _global_options(version: Annotated[bool, _VERSION] = False) -> None:
    pass


@app.command("app")
def open_app(
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = 0,
    folder: Annotated[
        Path, typer.Option(metavar="DIR", help="Where studies and their files are kept.")
    ] = Path("~/posterisk-studies"),
    no_browser: Annotated[bool, _switch("--no-browser", "Only print the address.")] = False,
) -> None:
    """Do the whole job in a browser, on this computer alone."""
    from posterisk.app import server

    server.serve(folder, port, as_flag, open_browser=not no_browser)


@app.command()
@with_flags
def study(cohort: CohortOrPlan, out: OutFolder, *, options: Given) -> None:
    """Fit and validate risk models, and write a report and a model file."""
    if cohort.suffix != ".toml":  # a plan may have its own number of workers
        _start_workers(options)
    from posterisk.api import studies

    watch(studies.run_study, cohort, out=out, **options)


@app.command()
@with_flags
def check(
    cohort: CohortOrPlan,
    as_json: Annotated[bool, _switch("--json", "Print JSON.")] = False,
    *,
    options: Given,
) -> None:
    """Check a cohort's data and sample size, without fitting anything."""
    from posterisk.api import checking

    show_checks(checking.check(cohort, options), as_json)


app.command()(size)


@app.command()
@with_flags
def score(
    model: ModelFile,
    patients: Annotated[Path, typer.Argument(help="A table with the model's columns.")],
    explain: Annotated[bool, _switch("--explain", "Add Shapley values.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write or replace this CSV or .xlsx file.")
    ] = None,
    carry: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Copy this column beside the scores.")
    ] = None,
    horizon: Horizon = None,
    *,
    options: Given,
) -> None:
    """Give each patient's risk, interval and decision, as CSV or as a workbook."""
    from posterisk.api import single_files

    with saying_if_replaced(out):
        asked = options, explain, [out], horizon or (), carry or ()
        warn(single_files.write_scores(model, patients, *asked).findings)


@app.command()
@with_flags
def validate(model: ModelFile, cohort: NewCohort, out: OutFolder, *, options: Given) -> None:
    """Validate a saved model on a new cohort."""
    from posterisk.api import studies

    watch(studies.validate, model, cohort, out=out, **options)


@app.command()
@with_flags
def evaluate(
    file: Annotated[Path, typer.Argument(help="A table of outcomes and risks.")],
    out: OutFolder,
    risk: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="A column of risks, 0 to 1.")
    ] = None,
    *,
    options: Given,
) -> None:
    """Evaluate and compare risks that were predicted elsewhere."""
    from posterisk.api import studies

    watch(studies.evaluate, file, options.pop("outcome", None), risk or (), out=out, **options)


@app.command()
@with_flags
def replicate(
    paper: Literal["wdbc", "teddy"],
    out: OutFolder,
    cohort: Annotated[Path | None, typer.Option(metavar="FILE", help="The real data.")] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="An edited plan.")] = None,
    *,
    options: Given,
) -> None:
    """Reproduce a published study, with its figures beside ours."""
    from posterisk.api import studies

    watch(studies.replicate, paper, cohort, plan, out=out, **options)


@app.command()
def simulate(
    cohort: Literal["teddy"],
    out: OutFile,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The random seed.")] = 0,
    visits: Annotated[bool, typer.Option("--visits", help="Write a row for each visit.")] = False,
) -> None:
    """Write a simulated cohort with known risks, as CSV."""
    from posterisk.api import single_files

    with saying_if_replaced(out):
        rows = single_files.simulate(seed, out, visits=visits)
    what = "visits of simulated children" if visits else "simulated children"
    say_written(f"Wrote {rows:,} {what} to {out}. None is a real patient.", out)


@app.command()
@with_flags
def demo(out: OutFolder, *, options: Given) -> None:
    """Run a study of the Wisconsin breast cancer cohort."""
    _start_workers(options)
    from posterisk.api import studies

    watch(studies.demo, out=out, **options)


@app.command()
def serve(
    model: ModelFile,
    host: Annotated[str, typer.Option(help="Off loopback, set POSTERISK_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
) -> None:
    """Serve a model over HTTP, with its calculator."""
    from posterisk.scoring.model import load
    from posterisk.service import server

    # The server stops by itself, and then ends by the signal, as service managers expect.
    _on_being_stopped(signal.SIG_DFL)
    server.serve(load(model), host, port)


@app.command()
def calculator(model: ModelFile, out: OutFile) -> None:
    """Write a model as one web page that works offline."""
    from posterisk.api import single_files

    with saying_if_replaced(out):
        warn(single_files.calculator(model, out))
    say_written(f"Wrote {out}", out)


@app.command()
def export(
    model: ModelFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A file ending in .R, .sql or .toml.")],
    horizon: Horizon = None,
) -> None:
    """Write a model as an R function, an SQL query or an equation file."""
    from posterisk.api import single_files

    with saying_if_replaced(out):
        warn(single_files.export(model, out, single_files.one_horizon(horizon or (), "Export")))
    say_written(f"Wrote {out}", out)


def _start_workers(options: Given) -> None:
    """Let the workers import their libraries while this process imports its own."""
    from posterisk.study.running.workers import start_workers

    if not options.keys() & {"jobs", "scheduler"}:
        start_workers()


def main(arguments: list[str] | None = None) -> None:
    """Exit 2 for a user's mistake, and 1 when the machine stops the work."""
    with _own_process() if arguments is None else nullcontext():
        _run(arguments)


@contextmanager
def _own_process() -> Iterator[None]:
    """Start and end quickly, by settings that would not suit a caller's process."""
    tune_allocation()
    # OpenBLAS's idle threads spin for 2^N cycles, starting on import.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        yield
    finally:
        if workers := sys.modules.get("posterisk.study.running.workers"):
            workers.end_workers()
        gc.freeze()  # or Python would search every module for cycles as it exits


def _run(arguments: list[str] | None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    if arguments is None and sys.platform == "win32":
        # Windows' shells leave `~` to the program. Typer would also expand `*`, `[1]` and `$name`,
        # in a column's name or an expression too, unless it is handed the arguments.
        arguments = list(map(os.path.expanduser, sys.argv[1:]))
    # By default a signal skips all cleanup, and would leave half-written scores behind.
    before = _on_being_stopped(lambda number, _: sys.exit(128 + number))
    try:
        app(arguments, prog_name="posterisk")
    except PosteriskError as error:
        _stop(2, in_flags(error.message))
    except StudyInterrupted as error:
        _stop(1, f"{in_flags(error.message)} Run the same command again to finish.")
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        _stop(2, f"{error.filename}: {error.strerror}. Check the path, and close the file if open.")
    except OSError as error:
        _stop(1, f"{error}. Finished jobs are kept: put that right and run the same command.")
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _on_being_stopped(handler: Any) -> dict[int, Any]:
    """Handle SIGTERM and, unless under `nohup`, a closed terminal. Return the earlier handlers."""
    numbers = (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP"))
    return {n: signal.signal(n, handler) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}


def _stop(status: int, message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
