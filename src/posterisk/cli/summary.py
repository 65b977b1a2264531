"""What a finished run prints: its figures, its verdict, the few things to do, and its files."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Console

from posterisk.cohort.checks.confirmations import UNUSED
from posterisk.cohort.loading.rare_labels import RARE_LABELS
from posterisk.core.numbers import with_limits
from posterisk.core.options.flags import in_flags
from posterisk.core.wording import listed, when
from posterisk.evidence.verdicts.conclusion import Conclusion
from posterisk.evidence.verdicts.treatment import AVERAGE, VARIES
from posterisk.evidence.verdicts.update_advice import UPDATED_MODEL
from posterisk.evidence.visit_gains import UPDATING
from posterisk.report.methods.sampling import population_risk
from posterisk.report.overview import has_flags, how_to_repair, shortened
from posterisk.report.subject import by_horizon
from posterisk.stats.metrics import METRICS
from posterisk.study.folder import Folder
from posterisk.study.results import Results
from posterisk.study.running.store import Store

_HEADLINE = {
    "auc": "AUC",
    "oe_ratio": "Observed/expected",
    "calibration_slope": "Calibration slope",
}
# Findings that answer what the user asked, or change the data, and so are shown when all is well.
_ASKED = (
    RARE_LABELS,
    UNUSED,
    "stratum",
    "eligibility",
    "split-in-time",
    "sampling",
    "drift",
    "supported-update",
)
_COLOURS = {"validated": "green", "sound": "blue", "faulty": "red", "suspect": "red"}


def show_summary(console: Console, results: Results, out: Path) -> None:
    cohort, outcome, conclusion = results.cohort, results.outcome, results.conclusion
    size = cohort.size.replace(" ", " simulated ", results.simulated)
    console.print(
        f"\n{size}, {cohort.events:,} events "
        f"({outcome.name} = {outcome.event}){by_horizon(results)}{population_risk(results)}."
    )
    for line in (*_figures(results), *_answers(results), ""):
        console.print(line)
    console.print(conclusion.answer, style=f"bold {_COLOURS.get(conclusion.grade, 'yellow')}")
    for line in (*_standing(conclusion), "", *_to_do(results, out), *_files(results, out)):
        console.print(line)


def _figures(results: Results) -> Iterator[str]:
    """A study's main model stands for it, while every column that was evaluated is shown."""
    keys = [key for key in results.models if key == results.focus or not results.development]
    shown = {key: results.models[key] for key in keys}
    shown |= {f"{x.focus} in {name}": x.models[x.focus] for name, x in results.external.items()}
    rows = [["Mean over sites" if results.assessed.sites_held_out else "", *_HEADLINE.values()]]
    rows += [
        [key, *(with_limits(model.headline(name), METRICS[name].style) for name in _HEADLINE)]
        for key, model in shown.items()
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
    yield from (f"{key.ljust(widths[0])}  failed" for key in results.failed)


def _answers(results: Results) -> Iterator[str]:
    if results.replication:
        yield f"{results.replication.summary} {results.replication.statement}"
    planned = {"added-value", UPDATING, AVERAGE, VARIES}
    planned |= {f"gain-over-{key}" for key in results.rivals}
    planned |= set() if results.update else {UPDATED_MODEL}  # which then says why there is none
    for each in results.findings:
        if each.code in planned or (each.code in _ASKED and each.status != "concern"):
            yield in_flags(each.message)


def _standing(conclusion: Conclusion) -> Iterator[str]:
    yield conclusion.detail
    yield f"Stage: {conclusion.stage_in_words}."
    yield f"Next:  {in_flags(conclusion.next)}"
    yield from (f"You confirmed that {each}." for each in conclusion.confirmed)


def _to_do(results: Results, out: Path) -> Iterator[str]:
    conclusion = results.conclusion
    for number, step in enumerate(conclusion.first_steps, start=1):
        yield f"{number}. {step.action}."
        for each in step.findings:
            cause, repair = shortened(in_flags(each.message)), in_flags(each.repair or "")
            yield f"   [{each.code}] {cause} {repair}"
    codes = dict.fromkeys(each.code for step in conclusion.other_steps for each in step.findings)
    if codes:
        yield f"The report's Checks also have {listed(codes, most=20)}."
    if has_flags(conclusion.first_steps):
        yield how_to_repair(results, out)
    if conclusion.steps:
        yield ""


def _files(results: Results, out: Path) -> Iterator[str]:
    yield f"Report: {out / 'report.html'}"
    if paper := Folder(out.expanduser(), "").manuscript:
        yield f"Paper:  {paper}" + when(paper.stem != "manuscript", " (your edited draft was kept)")
    if results.development and results.saved_model:
        yield f"Model:  {out / 'model.posterisk'} ({results.saved_model})"
    if results.update:
        yield f"Model:  {out / 'updated.posterisk'} ({results.update.key})"
    if results.development and not results.replication:
        plan = results.development.plan
        if not (plan.dictionary or plan.columns):
            words = out / "dictionary.csv"
            yield f"Words:  fill in {words} and run again with --dictionary; nothing is refitted."
        in_fits = Store(Folder(out.expanduser(), "").finished_jobs).holds_risks
        also = when(in_fits, " and the hidden folder .posterisk")
        yield f"Patients' risks are in predictions.csv{also}."
