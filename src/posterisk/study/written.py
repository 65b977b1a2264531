"""Every additive model of a study, fitted on all rows and written out."""

from collections.abc import Callable

from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.evidence.written.card import card_of
from posterisk.evidence.written.equation import equation_of
from posterisk.models.keys import Key
from posterisk.models.registry import MODELS
from posterisk.study.development import Developed, Source
from posterisk.study.job_results import Written
from posterisk.study.plan import Plan
from posterisk.study.shortening import host_of


def written_out(
    saved: Key, final: Developed, plan: Plan, develop: Callable[[Key, Source | None], Developed]
) -> Written:
    """Each is what saving that model would give. One that fails costs no other."""
    written, sources = Written({}, {}, []), {host_of(saved.raw): final.source}
    for key in dict.fromkeys([saved, *(Key(model) for model in plan.models)]):
        model = MODELS[key.model]
        if not (model.additive or model.projects):
            continue
        try:
            developed = final if key == saved else develop(key, sources.get(host_of(key)))
            if model.projects:
                sources[host_of(key.raw)] = developed.source
            filled = developed.fitted.filled(plan.how_blanks, developed.outputs[key].posterior)
            rows = developed.fitted.training
            fitted = filled, rows.predictors, rows.values, rows.target.horizons
            if model.additive:
                written.equations[str(key)] = equation_of(*fitted)
            else:
                written.cards[str(key)] = card_of(*fitted)
        except (ArithmeticError, ValueError, PosteriskError) as error:
            message = f"{key} could not be written out: {error}"
            written.findings.append(
                Finding(code="no-equation", status=Status.NOT_ASSESSED, message=message)
            )
    return written
