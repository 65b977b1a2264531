"""The paper's figures: the report's own drawings, of the paper's models and under its captions."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from posterisk.core import numbers
from posterisk.core.wording import when
from posterisk.report.charts import calibration, curves
from posterisk.report.charts.scales import is_rare
from posterisk.report.document import Chart
from posterisk.report.lineup import Scored
from posterisk.report.manuscript.draft import Draft
from posterisk.report.settings import StudySetting

_POOLED = " The curves pool the held-out sites, and can hide the differences between them."


def by_site(chart: Chart) -> Chart:
    caption = (
        "Each site was scored by a model fitted to the others; events are in brackets. Bars are "
        "95% confidence intervals. The mean is a random-effects summary, and the last row is a "
        "95% prediction interval. The gain is over the better of treating all and none."
    )
    return replace(chart, title="Performance at each held-out site", caption=caption)


def curves_of(draft: Draft) -> Iterator[tuple[str, list[Chart]]]:
    """Each kind's sentence, with a figure for each cohort."""
    kinds = {
        "Calibration was also examined across the range of risk.": _calibration,
        "Decision curves give the net benefit at other thresholds.": _decisions,
        "ROC curves give sensitivity against specificity.": _roc,
    }
    for sentence, chart_of in kinds.items():
        charts = [
            replace(
                chart,
                name=f"manuscript-{chart.name}" + when(number > 1, f"-{number}"),
                title=f"{chart.title} {setting.where}",
                caption=chart.caption + when(setting.model.sites_held_out, _POOLED),
            )
            for number, setting in enumerate(draft.settings, start=1)
            if (chart := chart_of(setting, draft))
        ]
        if charts:
            yield sentence, charts


def _models(setting: StudySetting, draft: Draft) -> list[Scored]:
    evidence = setting.evidence
    keys = dict.fromkeys([evidence.focus, *filter(draft.results.is_main, evidence.models)])
    return [(draft.lineup[key], evidence.models[key]) for key in keys]


def _calibration(setting: StudySetting, draft: Draft) -> Chart | None:
    if setting.model.ranks_only:
        return None
    key, root = setting.evidence.focus, is_rare(setting.evidence.assessed.event_rate)
    caption = (
        "The curve is a lowess smooth with its 95% confidence band, and the dots are tenths of the "
        f"patients by predicted risk.{draft.words.smooth_note} Underneath is the "
        "distribution of the risks in each outcome."
        + when(root, " The axes have square-root scales.")
    )
    draw = partial(calibration.full_size, draft.lineup[key], setting.model, root=root)
    return Chart("calibration", f"Calibration of {draft.name(key)}", caption, draw)


def _decisions(setting: StudySetting, draft: Draft) -> Chart | None:
    models = [each for each in _models(setting, draft) if not each[1].ranks_only]
    if not models:
        return None
    caption = (
        "A model is useful at the thresholds where its net benefit exceeds that of both treating "
        f"all and treating none. The band is the 95% confidence interval for "
        f"{draft.name(setting.evidence.focus)}, and the dotted line marks the threshold of "
        f"{numbers.level(setting.model.threshold)}."
    )
    rate = setting.evidence.assessed.event_rate
    draw = partial(curves.decision_curves, {"": models}, models[0], rate)
    return Chart("decisions", "Decision curves", caption, draw)


def _roc(setting: StudySetting, draft: Draft) -> Chart | None:
    if setting.model.curves.roc is None:
        return None
    caption = "AUC, area under the curve. The diagonal is the performance of chance."
    draw = partial(curves.roc, {"": _models(setting, draft)}, setting.evidence.focus)
    return Chart("roc", "Receiver operating characteristic curves", caption, draw)
