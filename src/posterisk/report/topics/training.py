"""The networks' loss curves and numbers of draws, and the SVMs' margins."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import pairwise

from posterisk.models.diagnostics import Diagnostics
from posterisk.report.charts import fits as charts
from posterisk.report.charts.stability import convergence
from posterisk.report.document import Chart, Listing, Part
from posterisk.report.lineup import Lineup
from posterisk.report.topics.learned import plotted_fits
from posterisk.study.parts import Development
from posterisk.study.results import Results

_WHICH = " Each is of the fit on all rows if there was one, and otherwise of the first fold's."


def parts(development: Development, results: Results, lineup: Lineup) -> Iterator[Part]:
    own = [
        (lineup[key], fits.diagnostics)
        for key, fits in development.fits.items()
        if not fits.same_as
    ]
    if curves := [(entry, each.loss_curves) for entry, each in own if each.loss_curves]:
        yield Chart(
            "loss-curves",
            "Loss during training",
            "A validation loss that rises while the training loss falls is overfitting. The "
            "vertical line is the epoch whose weights were kept; an ensemble has one for each "
            "member." + _WHICH,
            partial(charts.losses, curves),
            folded=True,
        )
    # One fit of each model, since a colour stands for a model.
    by_model = {
        lineup[key].model: (lineup[key], fits.diagnostics.convergence)
        for key, fits in reversed(plotted_fits(development, results.focus).items())
        if fits.diagnostics.convergence
    }
    if by_model:
        yield Chart(
            "convergence",
            "How many draws are enough",
            "How much a result would change if its draws were taken again, found by resampling "
            "the model's own. Where a curve flattens, more draws buy little." + _WHICH,
            partial(convergence, list(reversed(by_model.values()))),
            folded=True,
        )
    if margins := [(entry, each.margins) for entry, each in own if each.margins]:
        yield Chart(
            "margins",
            "Decision values of the support vector machines",
            "On training rows; the dotted lines are the margins. Synthetic rows that lie further "
            "right than real events are easier than the patients that they stand for." + _WHICH,
            partial(charts.margins, margins),
            folded=True,
        )
    yield from _listings({key: fits.diagnostics for key, fits in development.fits.items()})


def _listings(diagnostics: Mapping[str, Diagnostics]) -> Iterator[Listing]:
    yield Listing(
        "losses",
        "Losses by epoch",
        [
            {
                "key": key,
                "network": network,
                "kept_epoch": curve.kept_epoch,
                "epoch": epoch,
                **{name: values[place] for name, values in curve.losses.items()},
            }
            for key, each in diagnostics.items()
            for network, curve in enumerate(each.loss_curves, 1)
            for place, epoch in enumerate(curve.epochs)
        ],
    )
    yield Listing(
        "draws",
        "Repeatability by the number of draws",
        [{"key": key, **dict(at)} for key, each in diagnostics.items() for at in each.convergence],
    )
    yield Listing(
        "margin-bins",
        "Decision values, with each group's mean",
        [
            {
                "key": key,
                "group": group,
                "mean": margins.means.get(group),
                "start": start,
                "stop": stop,
                "rows": rows,
            }
            for key, each in diagnostics.items()
            if (margins := each.margins)
            for group, counts in margins.counts.items()
            for (start, stop), rows in zip(pairwise(margins.edges), counts, strict=True)
        ],
    )
