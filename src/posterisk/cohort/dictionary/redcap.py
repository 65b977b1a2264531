"""What the cells of REDCap's own data dictionary mean."""

import html
import re

from posterisk.cohort.columns.units import is_unit
from posterisk.tables.cells import tidy

FIXED_CHOICES = {"yesno": {"0": "No", "1": "Yes"}, "truefalse": {"0": "False", "1": "True"}}
# HL7's null flavours, which REDCap offers as its codes for missing data. A project's choice of
# them is not in its dictionary. Those that can mean nothing else are in `MISSING_WORDS`.
MISSING_CODES = (
    "NI", "INV", "NAV", "MSK", "NP", "QS", "QI", "TRC", "UNC", "DER", "PINF", "NINF", "OTH",
)  # fmt: skip


def plain(text: str) -> str:
    """Remove HTML from a label, and any fields that a form embeds in it, such as {other_site}."""
    return tidy(html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>|\{\w+(:\w+)?\}", " ", text)))


def choices_of(text: str) -> dict[str, str]:
    """Parse a field's choices. A bar separates two only if a code and a comma follow it.

    >>> choices_of("1, Lung | 2, Colon |or| rectum")
    {'1': 'Lung', '2': 'Colon |or| rectum'}
    """
    pieces = re.split(r"\|(?=\s*[\w.-]+\s*,)", text.strip("| "))
    pairs = (piece.strip("| ").partition(",") for piece in pieces)
    return {code.strip(): plain(name) for code, _, name in pairs if plain(name)}


def unit_in(note: str) -> str | None:
    """Read a field's note as a unit, if it is one. It is just as often an instruction.

    >>> unit_in("(mg/dL)"), unit_in("in years"), unit_in("Required"), unit_in("yes/no")
    ('mg/dL', 'years', None, None)
    """
    text = re.sub(r"^(in|units?:) ", "", plain(note).strip("()[]. "), flags=re.IGNORECASE)
    return text if is_unit(text) else None


def label_in(heading: str) -> str:
    """The dictionary's label for a heading of an export with labels.

    >>> label_in("Surgeon:"), label_in("Drugs: (choice=Aspirin)")
    ('Surgeon', 'Drugs: Aspirin')
    """
    return re.sub(r"[: ]*\(choice=(.*)\)$", r": \1", plain(heading)).rstrip(": ")
