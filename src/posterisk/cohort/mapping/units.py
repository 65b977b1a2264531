"""The known pairs of units. A conversion is only ever proposed from this table."""

import re
from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import NamedTuple

from posterisk.cohort.columns.names import mentions
from posterisk.cohort.columns.units import DAYS_IN
from posterisk.core.records import Floats

# Each unit's size in a common unit, or its size and the value of its zero.
Sizes = Mapping[str, float | tuple[float, float]]
_CONCENTRATIONS = {"g/dL": 1e4, "g/L": 1e3, "mg/dL": 10, "mg/L": 1, "µg/L": 1e-3, "ng/mL": 1e-3}
_MASSES = {"kg": 1, "lb": 0.45359237, "g": 0.001}
_LENGTHS = {"cm": 1, "m": 100, "mm": 0.1, "in": 2.54}
_TEMPERATURES: Sizes = {"°C": 1, "°F": (1 / 1.8, -32 / 1.8)}
_PRESSURES = {"mmHg": 1, "kPa": 7.50062}
# These hold whatever is measured, so they serve once both units are known.
_FAMILIES: tuple[Sizes, ...] = (
    _CONCENTRATIONS | {"ng/L": 1e-6, "pg/mL": 1e-6},
    {"mmol/L": 1, "µmol/L": 1e-3, "nmol/L": 1e-6},
    *(_MASSES, _LENGTHS, _TEMPERATURES, _PRESSURES, DAYS_IN),
)
# The units in which a quantity is usually recorded, by the words that name it.
_QUANTITIES: dict[str, Sizes] = {
    r"t?chol\w*|totchol|hdl\w*|ldl\w*": {"mg/dL": 1, "mmol/L": 38.67},
    r"trig\w*|tg": {"mg/dL": 1, "mmol/L": 88.57},
    r"gluc\w*|glu|fpg|blood sugar": {"mg/dL": 1, "mmol/L": 18.016},
    r"s?creat\w*|crea|scr": {"mg/dL": 88.42, "µmol/L": 1},
    r"t?bili\w*": {"mg/dL": 17.1, "µmol/L": 1},
    r"bun|urea nitrogen": {"mg/dL": 1, "mmol/L": 2.801},
    r"urate|uric": {"mg/dL": 59.48, "µmol/L": 1},
    r"calcium": {"mg/dL": 1, "mmol/L": 4.008},
    r"hba|glycated|glycohemoglobin": {"mmol/mol": 1, "%": (10.929, -23.497)},
    r"ha?emoglobin|hg?b": {"g/dL": 10, "g/L": 1, "mmol/L": 16.11},
    r"alb|albumin|protein": {"g/dL": 10, "g/L": 1},
    r"(hs)?crp|reactive": {"mg/dL": 10, "mg/L": 1},
    r"platelets?|plt|wbc|leu[ck]ocytes?|neutrophils?": {"10^9/L": 1000, "/µL": 1},
    r"ha?ematocrit|hct|fio|lvef|ejection": {"%": 1, "fraction": 100},
    r"pa?o|pa?co": _PRESSURES,
    r"temp|temperature": _TEMPERATURES,
    r"(body|birth)?weight|wt": _MASSES,
    r"height|ht|waist": {unit: _LENGTHS[unit] for unit in ("cm", "m", "in")},
    r"size|diameter|thickness": {unit: _LENGTHS[unit] for unit in ("cm", "mm")},
    r"age": {unit: DAYS_IN[unit] for unit in ("years", "months", "days")},
}
_SPELLINGS = {
    "lbs": "lb", "pounds": "lb", "inches": "in", "inch": "in", "grams": "g", "year": "years",
    "yrs": "years", "month": "months", "day": "days", "celsius": "c", "fahrenheit": "f",
    "mmol": "mmoll", "umol": "umoll",
}  # fmt: skip


class Conversion(NamedTuple):
    """The model's value is `factor` times the file's, plus `offset`."""

    theirs: str
    ours: str
    factor: float
    offset: float = 0.0

    def of(self, values: Floats) -> Floats:
        return self.factor * values + self.offset

    def written(self, column: str) -> str:
        """As an expression.

        >>> [each.written("t") for each in conversions("temp")]
        ['t * 1.8 + 32', 't / 1.8 - 17.7777777778']
        """
        scaled = f"* {self.factor:.12g}" if self.factor >= 1 else f"/ {1 / self.factor:.12g}"
        shift = f" {'-+'[self.offset > 0]} {abs(self.offset):.12g}" if self.offset else ""
        return f"{column} {scaled}{shift}"


def _unit_key(unit: str) -> str:
    plain = re.sub(r"[^a-z0-9%]", "", re.sub("[µμ]", "u", unit.lower()))
    return _SPELLINGS.get(plain, plain)


def _pairs(sizes: Sizes) -> Iterator[Conversion]:
    lines = {unit: x if isinstance(x, tuple) else (x, 0.0) for unit, x in sizes.items()}
    for theirs, ours in permutations(lines, 2):
        (size, zero), (our_size, our_zero) = lines[theirs], lines[ours]
        if lines[theirs] != lines[ours]:
            yield Conversion(theirs, ours, size / our_size, (zero - our_zero) / our_size)


def quantity_of(*names: str | None) -> str | None:
    """A key that is equal for two names of one quantity."""
    found = (each for each in _QUANTITIES if mentions(re.compile(rf"\b({each})\b"), *names))
    return next(found, None)


def conversions(
    *names: str | None, theirs: str | None = None, ours: str | None = None
) -> list[Conversion]:
    """Those between the units of the quantity that has these names, given any unit that is known.

    >>> conversions("Total cholesterol", ours="mg/dl")
    [Conversion(theirs='mmol/L', ours='mg/dL', factor=38.67, offset=0.0)]
    """
    quantity = quantity_of(*names)
    families = [*([_QUANTITIES[quantity]] if quantity else []), *_FAMILIES * bool(theirs and ours)]
    found = [
        each
        for sizes in families
        for each in _pairs(sizes)
        if _unit_key(theirs or each.theirs) == _unit_key(each.theirs)
        and _unit_key(ours or each.ours) == _unit_key(each.ours)
    ]
    return found[:1] if theirs and ours else found


def time_conversions(theirs: str | None, ours: str | None) -> list[Conversion]:
    """Follow-up is seldom kept in hours, so they count only where they are named."""
    return [
        each
        for each in _pairs(DAYS_IN)
        if (theirs or each.theirs, ours or each.ours) == (each.theirs, each.ours)
        and ("hours" not in (each.theirs, each.ours) or "hours" in (theirs, ours))
    ]


def unit_in(*texts: str | None) -> str | None:
    """The unit that ends a name or a label.

    >>> [unit_in(text) for text in ("chol_mmol_l", "Weight (lbs)", "sex_m", "albumin")]
    ['mmol/L', 'lb', None, None]
    """
    families = (*_FAMILIES, *_QUANTITIES.values())
    units = {_unit_key(unit): unit for sizes in families for unit in sizes}
    for text in filter(None, texts):
        words = re.findall(r"[^\s_.,/()\[\]]+", text)[1:]
        for ending in (_unit_key("".join(words[-length:])) for length in (2, 1)):
            # One letter, or "in", is a unit only after the name of something that is measured.
            if ending in units and (quantity_of(text) or (len(ending) > 1 and ending != "in")):
                return units[ending]
    return None
