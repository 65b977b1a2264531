"""The commands. Each imports its work when it runs, so that `--help` is quick."""

import io
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from posterisk import __version__
from posterisk.cli.options import COLUMNS, READING, ROLES, RUNNING, STUDY, as_flag, with_flags
from posterisk.core.errors import PosteriskError, StudyInterrupted
from posterisk.core.phrases import worded

app = typer.Typer(
    help="Validated Bayesian risk models from a cohort file. Try: posterisk demo --out demo",
    add_completion=False,
    no_args_is_help=True,
    # A traceback's local variables would show patients' values.
    pretty_exceptions_enable=False,
)

Options = dict[str, Any]
CohortOrPlan = Annotated[Path, typer.Argument(help="A cohort file, or a plan ending in .toml.")]
ModelFile = Annotated[Path, typer.Argument(help="A model.posterisk file.")]
OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
OutFile = Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", metavar=" ", help="Replace another study's results.")
]


class Paper(StrEnum):
    WDBC = "wdbc"
    TEDDY = "teddy"


class Simulated(StrEnum):
    TEDDY = "teddy"


def _show_version(asked: bool) -> None:
    if asked:
        print(f"posterisk {__version__}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool,
        typer.Option("--version", metavar=" ", callback=_show_version, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command()
@with_flags(*COLUMNS, *STUDY, *READING)
def study(
    cohort: CohortOrPlan, out: OutFolder, overwrite: Overwrite = False, *, options: Options
) -> None:
    """Fit and validate risk models, and write a report and a model file."""
    from posterisk.api import studies
    from posterisk.cli.terminal import run_into

    run_into(out, overwrite, lambda destination: studies.study(cohort, options, destination))


@app.command()
@with_flags(*COLUMNS, *READING)
def check(
    cohort: CohortOrPlan,
    as_json: Annotated[bool, typer.Option("--json", metavar=" ", help="Print JSON.")] = False,
    *,
    options: Options,
) -> None:
    """Check a cohort's data and sample size, without fitting anything."""
    from posterisk.api import checking
    from posterisk.cli.terminal import show_checks

    checked = checking.check(cohort, options)
    if as_json:
        print(checked.model_dump_json(indent=1, context=as_flag))
    else:
        show_checks(checked.cohort, checked.findings)


@app.command()
@with_flags(*READING)
def score(
    model: ModelFile,
    patients: Annotated[Path, typer.Argument(help="A table with the model's columns.")],
    explain: Annotated[
        bool, typer.Option("--explain", metavar=" ", help="Add Shapley values.")
    ] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here.")] = None,
    *,
    options: Options,
) -> None:
    """Give each patient's risk, interval and decision, as CSV."""
    from posterisk.api import saved_models
    from posterisk.cli.terminal import warn

    warn(saved_models.score(model, patients, options, explain, out))


@app.command()
@with_flags(*ROLES, "threshold", "seed", *READING)
def validate(
    model: ModelFile,
    cohort: Annotated[Path, typer.Argument(help="A new cohort, with outcomes.")],
    out: OutFolder,
    overwrite: Overwrite = False,
    *,
    options: Options,
) -> None:
    """Validate a saved model on a new cohort."""
    from posterisk.api import judging
    from posterisk.cli.terminal import run_into

    run_into(out, overwrite, lambda place: judging.validate(model, cohort, options, place))


@app.command()
@with_flags(*ROLES, "threshold", "seed", *READING)
def evaluate(
    file: Annotated[Path, typer.Argument(help="A table of outcomes and risks.")],
    risk: Annotated[list[str], typer.Option(metavar="COL", help="A column of risks, 0 to 1.")],
    out: OutFolder,
    overwrite: Overwrite = False,
    *,
    options: Options,
) -> None:
    """Evaluate and compare risks that were predicted elsewhere."""
    from posterisk.api import judging
    from posterisk.cli.terminal import run_into

    run_into(out, overwrite, lambda place: judging.evaluate(file, risk, options, place))


@app.command()
@with_flags(*RUNNING)
def replicate(
    paper: Paper,
    out: OutFolder,
    cohort: Annotated[Path | None, typer.Option(metavar="FILE", help="The real data.")] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="An edited plan.")] = None,
    overwrite: Overwrite = False,
    *,
    options: Options,
) -> None:
    """Reproduce a published study, with its figures beside ours."""
    from posterisk.api import studies
    from posterisk.cli.terminal import run_into

    run_into(out, overwrite, lambda place: studies.replicate(paper, cohort, plan, options, place))


@app.command()
def simulate(
    cohort: Simulated,
    out: OutFile,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The random seed.")] = 0,
) -> None:
    """Write a simulated cohort with known risks, as CSV."""
    from posterisk.replications.simulator import simulate_teddy
    from posterisk.tables.writing import write_csv

    table = simulate_teddy(seed)
    write_csv(table, out)
    print(f"Wrote {len(table):,} simulated children to {out}. None is a real patient.")


@app.command()
@with_flags(*RUNNING)
def demo(out: OutFolder, overwrite: Overwrite = False, *, options: Options) -> None:
    """Run a study of the Wisconsin breast cancer cohort."""
    from posterisk.api import studies
    from posterisk.cli.terminal import run_into

    run_into(out, overwrite, lambda destination: studies.demo(options, destination))


@app.command()
def serve(
    model: ModelFile,
    host: Annotated[
        str, typer.Option(help="Any but loopback needs POSTERISK_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
) -> None:
    """Serve a model over HTTP, with its calculator."""
    from posterisk.scoring.model import load
    from posterisk.service import server

    server.serve(load(model), host, port)


@app.command()
def calculator(model: ModelFile, out: OutFile) -> None:
    """Write a model as one web page that works offline."""
    from posterisk.api import saved_models

    saved_models.calculator(model, out)
    print(f"Wrote {out}")


def main(arguments: list[str] | None = None) -> None:
    """Exit 2 for a user's mistake, and 1 when the machine stops the work."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(arguments, prog_name="posterisk")
    except PosteriskError as error:
        _stop(2, worded(error.message, as_flag))
    except StudyInterrupted as error:
        _stop(
            1, f"{worded(error.message, as_flag)} Run the same command again to finish the study."
        )
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        _stop(2, f"{error.filename}: {error.strerror}. Check the path, and close the file if open.")
    except OSError as error:
        _stop(1, f"{error}. Finished jobs are kept: put that right and run the same command.")


def _stop(status: int, message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
