"""How the fitting went: what was chosen, how the sampler mixed, training, and time."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.wording import when
from posterisk.report import cells
from posterisk.report.document import Cell, Listing, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.topics import training
from posterisk.study.jobs.results import Choices
from posterisk.study.parts import Development, Fits
from posterisk.study.results import Results


def setting_text(value: object) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(setting_text, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _named(development: Development, fits: Fits) -> list[tuple[str, Choices]]:
    several = development.plan.repeats > 1
    names = [
        f"Repeat {s.repeat}, fold {s.fold}" if several else f"Fold {s.fold}"
        for s in development.splits
    ]
    final = [("All rows", fits.final)] if fits.final else []
    return [*final, *zip(names, fits.folds, strict=True)]


def parts(development: Development, results: Results, lineup: Lineup) -> Iterator[Part]:
    yield _choices(development, lineup)
    yield _screening(development, results)
    yield ReportTable(
        "mixing",
        "How the sampler mixed",
        "Medians over patients, for the predicted log-odds. R-hat near 1 means that independent "
        "chains agree; effective draws are how many independent ones the sample is worth. A poor "
        "run is lengthened once, and raises a concern if it stays poor.",
        [
            {
                "Model": lineup[key].cell,
                "Fit": name,
                "R-hat": cells.number(mixing.r_hat),
                "Effective draws": cells.number(
                    mixing.effective_draws, partial(numbers.fixed, digits=0)
                ),
                "Lengthened": "Yes" if mixing.lengthened else "No",
            }
            for key, fits in development.fits.items()
            for name, choices in _named(development, fits)
            if (mixing := choices.mixing)
        ],
        grouped=True,
        folded=True,
    )
    yield from training.parts(development, results, lineup)
    yield _timing(development, lineup)
    yield Listing(
        "choices-in-full",
        "Each fit's settings, threshold, recalibration line and screened predictors",
        [
            {
                "key": output,
                "fit": name,
                "threshold": threshold,
                **dict(
                    zip(("intercept", "slope"), choices.recalibration.get(output, ()), strict=False)
                ),
                "predictors": choices.predictors and ", ".join(choices.predictors),
                **{f"setting {setting}": value for setting, value in choices.settings.items()},
            }
            for fits in development.fits.values()
            for name, choices in _named(development, fits)
            for output, threshold in choices.thresholds.items()
        ],
    )


def _choices(development: Development, lineup: Lineup) -> ReportTable:
    rows: list[Row] = []
    for key, fits in development.fits.items():
        if fits.same_as:
            shared = f"After SMOTE the classes are equal, so this is {lineup[fits.same_as].label}."
            rows.append({"Model": lineup[key].cell, "Setting": "–", "In the folds": shared})
            continue
        for name in dict.fromkeys(name for fold in fits.folds for name in fold.settings):
            chosen = Counter(
                setting_text(f.settings[name]) for f in fits.folds if name in f.settings
            )
            values = [value + when(times > 1, f" (×{times})") for value, times in chosen.items()]
            row: dict[str, Cell | str] = {
                "Model": lineup[key].cell,
                "Setting": name,
                "In the folds": ", ".join(values),
            }
            if fits.final and name in fits.final.settings:
                row["On all rows"] = setting_text(fits.final.settings[name])
            rows.append(row)
    caption = "Chosen from training rows alone. Choices that vary between folds are weakly held."
    return ReportTable("choices", "What each fit chose", caption, rows, folded=True)


def _screening(development: Development, results: Results) -> ReportTable:
    screened = [
        choices.predictors
        for fits in development.fits.values()
        if not fits.same_as
        for choices in fits.folds
        if choices.predictors is not None
    ]
    kept = Counter(name for names in screened for name in names)
    rows: list[Row] = [
        {
            "Predictor": cells.predictor(each.name, each.label),
            "Fits that kept it": Cell(
                f"{kept[each.name]} of {len(screened)}",
                {"": kept[each.name], "of": len(screened)},
                numeric=True,
            ),
        }
        for each in sorted(results.cohort.table, key=lambda each: -kept[each.name])
        if screened
    ]
    caption = "Every fit screened the predictors afresh, on its own training rows."
    return ReportTable("screening", "Predictors that passed screening", caption, rows, folded=True)


def _timing(development: Development, lineup: Lineup) -> ReportTable:
    def milliseconds(seconds: float) -> Cell:
        return Cell(f"{numbers.significant(1000 * seconds)} ms", {"seconds": seconds}, numeric=True)

    rows: list[Row] = [
        {
            "Model": lineup[key].cell,
            "Training": Cell(
                f"{numbers.significant(timing.training)} s",
                {"seconds": timing.training},
                numeric=True,
            ),
            "Scoring one patient": milliseconds(timing.scoring_one_patient),
            "Scoring 1,000": milliseconds(timing.scoring_per_thousand),
        }
        for key, fits in development.fits.items()
        if (timing := fits.timing)
    ]
    caption = (
        "CPU time on the machine that ran the study, in the first fold. Training is a repeat of "
        "that fit, so it leaves out compilation, screening, a plan's grid and recalibration. "
        "Scoring 1,000 is scaled up when the fold has fewer."
    )
    return ReportTable("timing", "Time to train and to score", caption, rows, folded=True)
