"""The paper's own figures of performance."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from posterisk.core import numbers
from posterisk.core.wording import listed, when
from posterisk.report.charts import curves
from posterisk.report.charts.performance import CohortPanels, calibration_and_benefit
from posterisk.report.charts.scales import is_rare
from posterisk.report.document import Chart
from posterisk.report.lineup import Scored
from posterisk.report.manuscript.draft import Draft
from posterisk.report.settings import StudySetting

_POOLED = " The held-out sites are pooled, which can hide the differences between them."
_COHORTS_IN_A_FIGURE = 2


def by_site(chart: Chart) -> Chart:
    caption = (
        "Each site was scored by a model fitted to the others; events are in brackets. Bars are "
        "95% confidence intervals. The mean is a random-effects summary, and the last row is a "
        "95% prediction interval. The gain is over the better of treating all and none."
    )
    return replace(chart, title="Performance at each held-out site", caption=caption)


def performance_figures(draft: Draft) -> Iterator[Chart]:
    """Calibration and decision curves, for every cohort that has risks."""
    settings = [each for each in draft.settings if not each.model.ranks_only]
    for number, start in enumerate(range(0, len(settings), _COHORTS_IN_A_FIGURE), start=1):
        shown = settings[start : start + _COHORTS_IN_A_FIGURE]
        panels = [
            CohortPanels(
                when(settings[1:], each.title),
                [scored for scored in _models(each, draft) if not scored[1].ranks_only],
                each.evidence.assessed.event_rate,
            )
            for each in shown
        ]
        names = dict.fromkeys(draft.name(each.evidence.focus) for each in shown)
        caption = (
            f"Left: calibration of {', and then of '.join(names)}. The curve is a lowess "
            f"smooth with its 95% confidence band, and the dots are tenths of the {draft.unit}s by "
            f"predicted risk.{draft.words.smooth_note} The distribution of the risks is underneath."
            + when(any(is_rare(each.event_rate) for each in panels), " Scales may be square roots.")
            + " Right: net benefit at each threshold, with a 95% confidence band for that model. "
            f"The dotted line marks the threshold of {numbers.level(shown[0].model.threshold)}."
            + when(shown[0].model.sites_held_out, _POOLED)
        )
        yield Chart(
            "manuscript-performance" + when(number > 1, f"-{number}"),
            f"Calibration and clinical usefulness {listed(each.where for each in shown)}",
            caption,
            partial(calibration_and_benefit, panels),
        )


def roc_figure(draft: Draft) -> Iterator[Chart]:
    drawn = {
        when(draft.settings[1:], each.title): _models(each, draft)
        for each in draft.settings
        if each.model.curves.roc
    }
    if drawn:
        caption = "The diagonal is the performance of chance."
        caption += when(draft.results.assessed.sites_held_out, _POOLED)
        draw = partial(curves.roc, drawn, draft.results.focus)
        yield Chart("manuscript-roc", "Receiver operating characteristic curves", caption, draw)


def _models(setting: StudySetting, draft: Draft) -> list[Scored]:
    models = setting.evidence.models
    keys = dict.fromkeys([setting.evidence.focus, *draft.main_models])
    return [(draft.lineup[key], models[key]) for key in keys if key in models]
