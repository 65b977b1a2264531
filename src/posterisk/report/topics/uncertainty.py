"""How sure the models are about each patient, and whether the unsure ones are those in error."""

from collections.abc import Iterator, Mapping
from functools import partial

from posterisk.core import numbers
from posterisk.core.wording import capitalised
from posterisk.evidence.referral import ReferralEvidence
from posterisk.evidence.uncertainty import Uncertainty
from posterisk.report import cells
from posterisk.report.charts import uncertainty as charts
from posterisk.report.document import Cell, Chart, Listing, Part, ReportTable, Row, paged
from posterisk.report.lineup import Entry, Lineup
from posterisk.report.subject import binned_note, outcome_words, unit_of, weights_note
from posterisk.scoring.summary import why_no_limits
from posterisk.study.results import Results


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    if not results.referral:
        return
    yield (
        "A posterior interval shows what the training data leave unknown, given the model. It "
        "leaves out modelling choices and population shift, so it understates the doubt about "
        "patients from another place or time."
    )
    known = results.uncertainty
    main = {key: each for key, each in known.items() if results.is_main(key)}
    leading = results.focus if results.focus in known else next(iter(main), None)
    if leading is not None:
        yield from _of_one(lineup[leading], known[leading], results.referral[leading], results)
    if len(main) > 1:
        yield from paged(
            "uncertainty-maps",
            "Risk against uncertainty, by model",
            "Each panel has its own scales. Models differ widely in how sure they claim to be, "
            "and a lower SD is no merit unless it is honest. Patients are binned.",
            charts.risk_maps,
            [(lineup[key], each.map) for key, each in main.items()],
            columns=3,
            folded=True,
        )
    yield ReportTable(
        "uncertainty-by-model",
        "Uncertainty by model",
        "Means over patients, with the largest in brackets. Epistemic variance is that of a "
        "patient's plausible risks; aleatoric variance is the mean of risk × (1 − risk).",
        [
            {"Model": lineup[key].cell, **_sizes(known.get(key))}
            for key in results.referral
            if results.is_main(key)
        ],
        folded=True,
    )
    yield from _listings(known)


def _sizes(found: Uncertainty | None) -> Row:
    if found is None:
        return {"Draws": cells.absent(why_no_limits(1))}
    row = {
        "Draws": cells.count(found.draws),
        "Posterior SD": cells.number(found.mean_sd, numbers.four),
        "Width of the 95% interval": cells.estimate(found.mean_interval_width),
    }
    for name, each in (
        ("Epistemic variance", found.epistemic),
        ("Aleatoric variance", found.aleatoric),
    ):
        text = f"{numbers.four(each.mean)} ({numbers.four(each.maximum)})"
        row[name] = Cell(text, {"": each.mean, "maximum": each.maximum}, numeric=True)
    return row


def _of_one(
    entry: Entry, found: Uncertainty, referral: ReferralEvidence, results: Results
) -> Iterator[Part]:
    zones, unit = referral.plan.zones, unit_of(results)
    censored = outcome_words(results).no_event_note
    yield Chart(
        "uncertainty-map",
        f"Risk against uncertainty: {entry.label}",
        "The higher a patient lies, the more their plausible risks differ. Doubt matters most "
        "near the dotted threshold." + binned_note(found.map) + censored,
        partial(charts.risk_map, entry, found.map, referral),
    )
    yield ReportTable(
        "zones",
        f"The zones: {entry.label}",
        f"Low risk is a risk under {numbers.level(zones.low_risk)} with an SD under "
        f"{zones.low_sd:g}; high risk is a risk over {numbers.level(zones.high_risk)} with "
        f"an SD under {zones.uncertain_sd:g}; high SD is any SD over that. The rest are "
        "intermediate." + weights_note(results),
        [
            {
                "Zone": capitalised(zone.name),
                f"{unit.capitalize()}s": cells.tally(zone.rows),
                "With the event": cells.tally(zone.events),
                "Decided rightly": cells.tally(zone.correct),
            }
            for zone in found.zones
        ],
        folded=True,
    )
    yield Chart(
        "variances",
        f"The two variances: {entry.label}",
        "More data would shrink epistemic variance; only better predictors would shrink "
        "aleatoric variance. Dashed lines are means." + binned_note(found.variances) + censored,
        partial(charts.variances, entry, found),
        folded=True,
    )
    yield ReportTable(
        "certainty",
        f"Accuracy at low and high total variance: {entry.label}",
        "Patients are divided at a percentile of total variance. That is risk × (1 − risk), so "
        "it is highest nearest 50%, and ignores the posterior's spread. A "
        "cut taken from the test rows has seen the patients that it is judged on."
        + weights_note(results),
        [
            {
                "Cut from": source,
                "Percentile": f"{each.percentile:g}",
                "Cut": cells.number(certainty.cut, numbers.four),
                "Low variance": cells.tally(certainty.low_variance),
                "High variance": cells.tally(certainty.high_variance),
            }
            for source, name in _CUTS.items()
            for each in found.percentiles
            if (certainty := getattr(each, name))
        ],
        grouped=True,
        folded=True,
    )


_CUTS = {"Cut from training rows": "cut_from_training", "Cut from test rows": "cut_from_test_rows"}


def _listings(known: Mapping[str, Uncertainty]) -> Iterator[Listing]:
    yield Listing(
        "uncertainty-in-full",
        "Every output's uncertainty",
        [{"key": key, **cells.flat(each)} for key, each in known.items()],
    )
    yield Listing(
        "zones-in-full",
        "Its zones",
        [{"key": key, **cells.flat(zone)} for key, each in known.items() for zone in each.zones],
    )
    yield Listing(
        "certainty-in-full",
        "Its accuracy at low and high total variance, overall and by fold",
        [
            {"key": key, "percentile": level.percentile, **cells.flat(part)}
            for key, each in known.items()
            for level in each.percentiles
            for part in (level, *level.folds)
        ],
    )
    yield Listing(
        "uncertainty-bins",
        "The bins of its maps and histograms",
        [
            {"key": key, "plot": name, **row}
            for key, each in known.items()
            for name, grid in (
                ("risk against SD", each.map),
                ("epistemic against aleatoric", each.variances),
                ("epistemic", each.epistemic.histogram),
                ("aleatoric", each.aleatoric.histogram),
            )
            for row in cells.bins(grid)
        ],
    )
