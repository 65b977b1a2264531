"""Statisticians' terms, each explained where a reader first meets it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import final

from posterisk.report.document import Chart, Part, ReportTable, Section

# By the pattern that finds the term.
_MEANINGS = {
    r"[Ll]og loss": "Log loss is the overall error of the risks; lower is better.",
    r"Brier score": "The Brier score is the mean squared error of the risks; lower is better.",
    r"Riley's": "Riley's criteria are the usual rule for how many patients a risk model needs.",
    r"\bAUC\b": "The AUC is how often a case gets a higher risk than a non-case; 0.5 is chance.",
    r"\bO:E\b": "O:E is observed over expected events; above 1, the risks are too low.",
    r"[Nn]et benefit": "Net benefit is cases found, less false alarms priced by the threshold.",
    r"\bdraws?\b|\bposterior\b": "A draw is one version of the model that fits the data, and the "
    "posterior is all of them.",
    r"Holm's|Bonferroni's": "Holm's and Bonferroni's corrections allow for making several tests.",
    r"random-effects": "A random-effects mean lets each site have its own true figure.",
    r"[Cc]ross-validation": "In cross-validation, each patient is judged by a fit that never saw "
    "them.",
    r"\bcredible\b": "Credible limits hold the true value with 95% probability, given the model.",
}


@final
class Terms:
    """Explains each term at its first use on the page, and never again."""

    def __init__(self) -> None:
        self._unexplained = dict(_MEANINGS)

    def new_in(self, *texts: str) -> str:
        text = " ".join(texts)
        met = sorted(
            (found.start(), term) for term in self._unexplained if (found := re.search(term, text))
        )
        return " ".join(self._unexplained.pop(term) for _, term in met)

    def explaining(self, sections: Sequence[Section]) -> list[Section]:
        return [replace(each, parts=tuple(map(self._explained, each.parts))) for each in sections]

    def _explained(self, part: Part) -> Part:
        if isinstance(part, str):
            return f"{part} {self.new_in(part)}".rstrip()
        if not isinstance(part, ReportTable | Chart):
            return part
        headings = part.columns if isinstance(part, ReportTable) else ()
        meanings = self.new_in(part.title, part.caption, *headings)
        return replace(part, caption=f"{part.caption} {meanings}".rstrip())
