"""How few predictors will do, which they are, and what rounding them to points costs."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.phrases import phrase
from posterisk.core.wording import counted, listed, when
from posterisk.evidence.shortening import ALLOWANCE, SAME_AUC, Loss, Shortening
from posterisk.report import cells
from posterisk.report.charts.sizes import by_size
from posterisk.report.document import Cell, Chart, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.subject import label_of, predictor_cell
from posterisk.report.topics.card import card_parts
from posterisk.study.parts import Development
from posterisk.study.results import Results


def parts(development: Development, results: Results, lineup: Lineup) -> Iterator[Part]:
    if (found := development.shortening) is None:
        return
    equation = development.equations.get("short")
    final = [term.predictor for term in equation.formula.terms] if equation else []
    yield _summary(found, final, results)
    yield Chart(
        "sizes",
        "Performance against the number of predictors",
        "Out of sample, with the search repeated in each fold. A bar is the 95% interval of the "
        "paired difference from the full model.",
        partial(by_size, found, lineup["short"], lineup["bayes"]),
    )
    yield _sizes(found)
    yield _chosen(found, final, results)
    if found.rounding:
        yield f"When the short model is rounded to points, {_gaps(found.rounding)}."
    for key, card in development.cards.items():
        yield from card_parts(card, results, lineup[key])
    if results.saved_model not in ("short", "points"):
        yield phrase("For either one's model file and calculator, name it with {save}.")


def _gaps(loss: Loss) -> str:
    return (
        f"log loss changes by {numbers.with_limits(loss.log_loss, numbers.four)}, where above 0 is "
        f"worse, and the AUC by {numbers.with_limits(loss.auc, numbers.fixed)}"
    )


def _summary(found: Shortening, final: list[str], results: Results) -> str:
    names = listed((label_of(results, name) for name in final), most=99)
    said = f"The short model has {counted(found.size, 'predictor')}{when(names, f': {names}')}. "
    gaps = _gaps(found.sizes[found.size - 1].less_full)
    said += f"From the full Bayesian neural network to this, {gaps}. "
    if found.smallest is None:
        return said + f"No additive model of up to {len(found.sizes)} is as good as the full one."
    smallest = counted(found.smallest, "predictor")
    said += f"The smallest model that is as good as the full one has {smallest}."
    return said + when(
        found.smallest != found.size,
        " A size that is picked from these figures will look a little better here than it is.",
    )


def _differences(loss: Loss) -> dict[str, Cell]:
    return {
        "Log loss, difference": cells.estimate(loss.log_loss, numbers.four),
        "AUC, difference": cells.estimate(loss.auc),
    }


def _sizes(found: Shortening) -> ReportTable:
    rows: list[Row] = [
        {
            "Predictors": cells.count(size.predictors),
            "Log loss": cells.metric("log_loss", size.log_loss),
            "AUC": cells.metric("auc", size.auc),
            **_differences(size.less_full),
            "As good": "Yes" if size.as_good else "No",
        }
        for size in found.sizes
    ]
    rows.append(
        {
            "Predictors": "The full model",
            "Log loss": cells.metric("log_loss", found.full_log_loss),
            "AUC": cells.metric("auc", found.full_auc),
        }
    )
    if found.rounding:
        rows.append({"Predictors": "Points, less the short model", **_differences(found.rounding)})
    least, most = map(numbers.level, ALLOWANCE)
    caption = (
        "Differences are from the full model, with paired 95% limits. “As good” is a log loss "
        f"within one standard error of the full model's, an allowance that is held between {least} "
        f"and {most} of that loss, and an AUC within {SAME_AUC} of its AUC."
    )
    return ReportTable("sizes-in-figures", "Each size of model", caption, rows, folded=True)


def _chosen(found: Shortening, final: list[str], results: Results) -> ReportTable:
    rows: list[Row] = [
        {
            "Predictor": predictor_cell(results, name),
            "Folds that chose it": Cell(
                f"{found.chosen.get(name, 0)} of {found.folds}",
                {"": found.chosen.get(name, 0), "of": found.folds},
                numeric=True,
            ),
            "Order of choice on all rows": Cell(
                f"{final.index(name) + 1}", {"": final.index(name) + 1}, numeric=True
            )
            if name in final
            else "",
        }
        for name in dict.fromkeys([*final, *found.chosen])
    ]
    caption = (
        "Each fold searched afresh. Predictors that carry the same information take turns, so one "
        "that is seldom chosen need not be unrelated to the outcome."
    )
    return ReportTable("chosen", "How often each predictor was chosen", caption, rows)
