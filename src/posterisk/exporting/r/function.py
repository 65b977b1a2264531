"""The R file: a fixed evaluator, and the model file's description as its data."""

import zlib
from base64 import b64encode
from importlib.resources import files
from math import isfinite, isnan
from typing import Any

import numpy as np

from posterisk.cohort.eligibility import on_predictors, reason
from posterisk.cohort.expressions.functions import DAYS_IN_A_YEAR, TIED
from posterisk.cohort.schema import Column
from posterisk.core.findings import Finding
from posterisk.core.wording import duration, listed, when
from posterisk.exporting import preface
from posterisk.exporting.inputs import (
    MOST_CODE_DIGITS,
    Input,
    Inputs,
    Slot,
    Step,
    blank_words,
    inputs_of,
    spellings_of,
)
from posterisk.exporting.made_up import check_patients
from posterisk.scoring.benefit import benefits_of, by_arm
from posterisk.scoring.checks.familiarity import REASONS
from posterisk.scoring.describing.statements import benefit_limits, why_no_interval
from posterisk.scoring.describing.timeline import only_horizons
from posterisk.scoring.graph.encoding import LARGEST_INPUT, MISSING_LEVEL
from posterisk.scoring.graph.heads import LARGEST_LOG_RATIO
from posterisk.scoring.manifest import to_manifest
from posterisk.scoring.model import RiskModel
from posterisk.scoring.summary import summarise, why_no_limits
from posterisk.tables.dates import YEARS

_WIDTH = 100


class _Code(str):
    """R code, which is written as it is."""


def r_function(model: RiskModel, name: str) -> tuple[str, tuple[Finding, ...]]:
    inputs = inputs_of(model)
    said = [
        *preface.purpose(model),
        *_usage(model, name),
        "The data frame needs these columns, and may have others:",
        *preface.columns(model, inputs),
        "The flags name those causes"
        + when(not model.profile.limits, ", and any number far outside the development range")
        + ". posterisk's other checks, its decisions and its explanations are not exported.",
    ]
    template = files(__package__).joinpath("function.R").read_text(encoding="utf-8")
    code = template.replace("MODEL_DESCRIPTION", _value(_description(model, inputs), 1))
    return preface.comment("#", said) + "\n" + code, preface.visit_notes(model)


def _usage(model: RiskModel, name: str) -> list[str]:
    said = [
        "To use it, in base R:",
        f"  source({_text(name)})",
        "  predict_risk(patients)",
        "",
        "That gives a data frame with a row for each patient: risk, the limits low and high of its "
        f"95% interval, {when(model.posterior.head.causes > 1, 'competing_risk, ')}and flags. "
        + (why_no_interval(model) or ""),
    ]
    if model.arms:
        said += [
            "It also has risk:ARM for each arm, and for each but the control benefit:ARM, with its "
            f"limits benefit_low:ARM and benefit_high:ARM. {benefit_limits(model)} Harm is "
            "plausible when the lower limit is below 0."
        ]
    unit = model.schema.outcome.time_unit
    if times := [duration(each, unit) for each in only_horizons(model)]:
        said += [f"predict_risk(patients, horizon) gives the risk by {listed(times, 99)} alone."]
    elif model.last_horizon:
        last = duration(model.last_horizon, unit)
        said += [f"predict_risk(patients, horizon) gives the risk by any other time up to {last}."]
    return [
        *said,
        "",
        "To check it, call predict_risk() alone. That scores some made-up patients, shows them "
        "beside posterisk's own results, and stops if the two differ.",
        "",
    ]


def _description(model: RiskModel, inputs: Inputs) -> dict[str, Any]:
    manifest, arrays = to_manifest(model)
    kept: dict[str, Any] = {}

    def array(name: str) -> int:
        kept[name] = _array(arrays[name])
        return list(kept).index(name) + 1

    def with_arrays(stored: dict[str, Any], *keys: str) -> dict[str, Any]:
        return stored | {key: array(stored[key]) for key in keys if key in stored}

    places = {each.position: place for place, each in enumerate(inputs.predictors, start=1)}
    if model.arms:
        places[model.arms.position] = len(places) + 1
    hazards = manifest.hazards and manifest.hazards.model_dump()
    return {
        "check": _check(model, inputs),
        "columns": [_column(each) for each in inputs.columns],
        "steps": [_step(each) for each in inputs.steps],
        "predictors": [_predictor(model, inputs, each) for each in inputs.predictors],
        "encoding": [
            step.model_dump() | {"predictor": places[step.predictor]}
            for step in manifest.encoding.steps
        ],
        "blocks": [
            {
                "name": block.name,
                "inputs": tuple(at + 1 for at in block.inputs),
                "output": block.output + 1,
                "layers": [with_arrays(x.model_dump(), "weight", "bias") for x in block.layers],
            }
            for block in manifest.blocks
        ],
        "intercept": manifest.intercept,
        "slope": manifest.slope,
        "hazards": hazards and with_arrays(hazards, "baseline", "loadings", "saturation"),
        "times": only_horizons(model),
        "arms": model.arms and {"names": model.arms.names, "codes": model.arms.codes},
        "outputs": model.posterior.head.outputs,
        "causes": model.posterior.head.causes,
        "draws": model.posterior.draws,
        "has_limits": why_no_limits(model.posterior.draws) is None,
        "blank_words": tuple(blank_words(among_numbers=False)),
        "no_number_words": tuple(blank_words(among_numbers=True)),
        "reasons": {key: REASONS[key] for key in ("unseen", "below", "above")},
        "years": (YEARS[0], YEARS[-1]),
        "days_in_a_year": DAYS_IN_A_YEAR,
        "tied": TIED,
        "most_code_digits": MOST_CODE_DIGITS,
        "missing_level": MISSING_LEVEL,
        "largest_input": LARGEST_INPUT,
        "largest_log_ratio": LARGEST_LOG_RATIO,
        "arrays": list(kept.values()),
    }


def _check(model: RiskModel, inputs: Inputs) -> dict[str, Any]:
    checks = check_patients(model, inputs)
    summary = summarise(model.posterior, checks.scored, model.threshold)
    figures = {name: getattr(summary, name) for name in ("risk", "low", "high")}
    if model.arms:
        by_arms = benefits_of(by_arm(model.posterior, model.arms), checks.scored)
        figures |= by_arms.columns(model.arms)
    return {
        "patients": [tuple(cells) for cells in checks.cells.values()],
        "names": tuple(figures),
        "expected": [tuple(checks.expected(x)) for x in figures.values()],
    }


def _column(column: Column) -> dict[str, Any]:
    spellings = spellings_of(column)
    return {
        "name": column.name,
        "kind": column.value_kind,
        "exact": column.exact,
        "texts": tuple(text for each in spellings for text in each.texts),
        "text_values": tuple(each.value for each in spellings for _ in each.texts),
        "codes": tuple(code for each in spellings for code in each.numbers),
        "code_values": tuple(each.value for each in spellings for _ in each.numbers),
        "other": column.other and column.levels.index(column.other),
        "missing_ranges": list(column.missing_spans) or None,
        "allowed": column.words.limits,
        "point_may_group": column.thousands == ".",
    }


def _step(step: Step) -> dict[str, Any]:
    operands = [{"slot": x.at + 1} if isinstance(x, Slot) else {"value": x} for x in step.operands]
    return {"of": step.text, "call": step.function, "operands": operands, "table": step.table}


def _predictor(model: RiskModel, inputs: Inputs, each: Input) -> dict[str, Any]:
    spread = model.profile.of_predictor(each.position).spread
    names = [column.name for column in inputs.columns]
    criterion = on_predictors(model.schema).get(each.position)
    return {
        "name": each.predictor.name,
        "slot": each.slot.at + 1,
        "columns": tuple(1 + names.index(name) for name in inputs.schema.sources(each.predictor)),
        "codes": tuple(each.levels),
        "takes_blank": each.takes_blank,
        "usual": spread and (spread.floor, spread.ceiling),
        "eligibility": criterion
        and {
            "flag": reason(criterion),
            "among": criterion.rule.among,
            "without": criterion.rule.without,
            "bounds": [{"sign": sign, "limit": limit} for sign, limit in criterion.rule.bounds],
        },
    }


def _array(array: Any) -> dict[str, Any]:
    """In R's order of cells. R reads no 16-bit floats, and 32 bits hold them exactly."""
    size = max(array.itemsize, 4)
    packed = b64encode(zlib.compress(np.asarray(array, f"<f{size}").tobytes("F"))).decode()
    lines = (packed[at : at + _WIDTH] for at in range(0, len(packed), _WIDTH))
    return {"shape": array.shape, "size": size, "packed": _Code('"\n{}"'.format("\n".join(lines)))}


def _value(value: object, depth: int) -> str:
    """A dict or a list as an R list, and a tuple as a vector. Empty fields are left out."""
    if isinstance(value, dict):
        filled = {key: x for key, x in value.items() if x is not None and x != ()}
        return _call(
            "list", [f"{key} = {_value(x, depth + 1)}" for key, x in filled.items()], depth
        )
    if isinstance(value, list | tuple):
        function = "list" if isinstance(value, list) else "c"
        return _call(function, [_value(x, depth + 1) for x in value], depth)
    if isinstance(value, str):
        return value if isinstance(value, _Code) else _text(value)
    if isinstance(value, bool):
        return str(value).upper()
    assert value is None or isinstance(value, int | float)
    if value is None or isnan(value):
        return "NA"
    return (
        repr(float(value)).removesuffix(".0") if isfinite(value) else when(value < 0, "-") + "Inf"
    )


def _call(function: str, arguments: list[str], depth: int) -> str:
    """On one line if it fits, and otherwise with as many arguments on each as fit."""
    indent, lines = "  " * (depth + 1), [""]
    for argument in arguments:
        is_full = len(indent + lines[-1] + argument) >= _WIDTH or "\n" in lines[-1] + argument
        if lines[-1] and is_full:
            lines.append("")
        lines[-1] += f"{argument}, "
    if len(lines) == 1 and "\n" not in lines[0] and len(indent + lines[0]) < 0.8 * _WIDTH:
        return f"{function}({', '.join(arguments)})"
    body = "\n".join(indent + line.rstrip() for line in lines).removesuffix(",")
    return f"{function}(\n{body}\n{indent[2:]})"


def _text(text: str) -> str:
    """In ASCII, so that it reads the same in every locale."""

    def escaped(character: str) -> str:
        if " " <= character <= "~":
            return when(character in '"\\', "\\") + character
        return f"\\U{{{ord(character) or 0xFFFD:x}}}"

    return '"{}"'.format("".join(map(escaped, text)))
