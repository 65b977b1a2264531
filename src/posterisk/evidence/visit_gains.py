"""What updating the risk at each visit gains, and what the earlier visits add to the latest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import final

import numpy as np

from posterisk.core import numbers
from posterisk.core.estimates import Interval
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Message, Record
from posterisk.evidence.assess import Evidence
from posterisk.evidence.comparisons import Verdict, compare
from posterisk.evidence.performance import assess_model
from posterisk.evidence.predictions import AssessedRows, Repeat
from posterisk.evidence.verdicts.answer import Judgement, Tone
from posterisk.models.keys import FIRST, HISTORY, Key
from posterisk.stats.resampling import Resamples

MEASURES = ("log_loss", "brier", "auc")
UPDATING = "gain-over-first-visit"
_BY_VERDICT: dict[Verdict, tuple[Status, str, Tone, str]] = {
    Verdict.BETTER: (Status.PASS, "Yes", "good", "worse"),
    Verdict.INDISTINGUISHABLE: (Status.CONCERN, "Not clearly", "doubt", "about as well"),
    Verdict.WORSE: (Status.CONCERN, "No", "bad", "better"),
}


@final
class VisitGain(Record):
    """A model with more visits against one with fewer. Differences are taken in that order."""

    rival: dict[str, Interval] = {}  # the figures of whichever is not the study's model
    differences: dict[str, Interval] = {}
    verdict: Verdict = Verdict.NOT_ASSESSED  # on the one with more visits
    p: float | None = None  # of the log losses, corrected for the two questions
    reason: Message | None = None  # why it was not assessed


@final
class VisitGains(Record):
    model: str
    first: VisitGain | None = None  # the model, against the first visit's values
    history: VisitGain | None = None  # the latest values with their history, against the model


def visit_gains(
    tested: AssessedRows,
    predictions: Mapping[str, Sequence[Repeat]],
    rivals: Mapping[Key, Sequence[Repeat] | str],
    resamples: int,
    seed: int,
) -> VisitGains | None:
    """A rival that failed is given by the reason."""
    if not rivals:
        return None
    model = str(next(iter(rivals)).untagged)
    gains = {str(key.tag): VisitGain(reason=x) for key, x in rivals.items() if isinstance(x, str)}
    fitted = {str(key.tag): x for key, x in rivals.items() if not isinstance(x, str)}
    if fitted:
        whole = replace(tested, subgroups={})
        by = Resamples(tested.observed, resamples, np.random.default_rng(seed))
        assessed = {
            k: assess_model(x, whole, by) for k, x in {**fitted, model: predictions[model]}.items()
        }
        pairs = {FIRST: (model, FIRST), HISTORY: (HISTORY, model)}
        paired = compare([pairs[tag] for tag in fitted], assessed, whole)
        for tag, each in zip(fitted, paired, strict=True):
            gains[tag] = VisitGain(
                rival={name: assessed[tag].performance.headline(name) for name in MEASURES},
                differences={name: each.differences[name] for name in MEASURES},
                verdict=each.verdict,
                p=each.loss_test.adjusted,
                reason=each.loss_test.reason,
            )
    return VisitGains(model=model, **gains)


def visit_judgements(gains: VisitGains, evidence: Evidence) -> Iterator[Judgement]:
    """Updating is a question for the first screen. The history is one only if it is missed."""
    own = evidence.models[gains.model].headline("log_loss")

    def figures(gain: VisitGain) -> str:
        losses = (numbers.fixed(each.value) for each in (gain.rival["log_loss"], own))
        return f"log loss {' against '.join(losses)}, {numbers.p_phrase(gain.p or 0)}"

    finding = partial(Finding, subject=gains.model)
    if (gain := gains.first) and gain.verdict in _BY_VERDICT:
        status, answer, tone, fared = _BY_VERDICT[gain.verdict]
        detail = f"The first visit's values predict {fared} ({figures(gain)})."
        repair = "Report it: these data do not show that measuring again improves the risks."
        found = finding(
            code=UPDATING,
            status=status,
            message=detail,
            repair=repair if status is Status.CONCERN else None,
        )
        yield Judgement(found, "Does updating at each visit help?", answer, tone, detail)
    if (gain := gains.history) and gain.verdict is Verdict.BETTER:
        detail = (
            f"A model that also has each measurement's history predicts better ({figures(gain)})."
        )
        repair = (
            "Report it. To use the history, add columns such as the change since the previous "
            "visit, each made from that visit and earlier ones alone."
        )
        found = finding(
            code="gain-from-history", status=Status.CONCERN, message=detail, repair=repair
        )
        yield Judgement(found, "Are the latest values enough?", "No", "doubt", detail)
