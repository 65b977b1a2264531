"""Every additive model of a study, fitted on all rows and written out."""

from collections.abc import Callable, Iterable

from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.evidence.written.card import card_of
from posterisk.evidence.written.equation import equation_of
from posterisk.models.keys import Key
from posterisk.models.registry import MODELS
from posterisk.study.development import Developed, Source
from posterisk.study.job_results import Written
from posterisk.study.memory import stop_if_exhausted
from posterisk.study.plan import Plan
from posterisk.study.shortening import guests_of


def written_from(host: Key, plan: Plan) -> list[Key]:
    """The keys that one fit on all rows can write out."""
    return [key for key in (host, *guests_of(host, plan)) if can_be_written(key)]


def can_be_written(key: Key) -> bool:
    return bool(MODELS[key.model].additive or MODELS[key.model].projects)


def written_out(
    keys: Iterable[Key],
    plan: Plan,
    develop: Callable[[Key, Source | None], Developed],
    source: Source | None = None,
) -> Written:
    """Each is what saving that model would give. They share a fit, and one may fail alone."""
    written = Written({}, {}, {})
    for key in keys:
        try:
            developed = develop(key, source)
            source = developed.source
            filled = developed.fitted.filled(plan.how_blanks, developed.outputs[key].posterior)
            rows = developed.fitted.training
            fitted = filled, rows.predictors, rows.values, rows.target.horizons
            if MODELS[key.model].additive:
                written.equations[str(key)] = equation_of(*fitted)
            else:
                written.cards[str(key)] = card_of(*fitted)
        except (ArithmeticError, ValueError, PosteriskError) as error:
            stop_if_exhausted(error)
            written.findings[str(key)] = not_written(key, str(error))
    return written


def not_written(key: Key, reason: str) -> Finding:
    message = f"{key} could not be written out: {reason}"
    return Finding(code="no-equation", status=Status.NOT_ASSESSED, message=message)
