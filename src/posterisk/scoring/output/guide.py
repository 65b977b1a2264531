"""What the workbook says of its model, its batch and its columns."""

from collections.abc import Sequence
from typing import NamedTuple

from posterisk.core.findings import Finding, Status
from posterisk.core.version import __version__
from posterisk.core.wording import when
from posterisk.scoring.describing import statements
from posterisk.scoring.output.columns import ReadableColumn
from posterisk.scoring.scores import Scorer

# The findings that are cautions, though not warnings. The model's section covers the other notes.
_CAUTIONS = (
    *("no-profile", "other-horizon", "unrecorded", "visits", "treatment"),
    "decision-rests-on-blanks",
)


class Section(NamedTuple):
    title: str
    rows: list[tuple[str, str]]


def guide(
    model: Scorer, columns: Sequence[ReadableColumn], findings: Sequence[Finding], sheets: int
) -> list[Section]:
    about = model.about
    detail = f" {about.conclusion.detail}" if about.conclusion else ""
    cautions = [
        ("Simulated", when(model.simulated, statements.SIMULATED)),
        ("Is it fit to use?", about.caution + detail),
        *(
            ("Warning" if each.status is Status.CONCERN else "Note", str(each.message))
            for each in findings
            if each.status is Status.CONCERN or each.code in _CAUTIONS
        ),
        ("Sheets", when(sheets > 1, f"The scores fill {sheets} sheets, in the file's order.")),
        ("Use", f"{statements.NO_DEVICE} This workbook holds patients' data."),
    ]
    facts = [
        ("Title", about.title or ""),
        ("Outcome", statements.what_it_predicts(model)),
        ("Patients", f"{statements.for_whom(model)} {about.sampling or ''}".strip()),
        ("Threshold", statements.threshold(model)),
        ("Source", statements.origin(model)),
        ("Validation", statements.how_validated(model)),
        ("Model", f"{model.key}, fingerprint {statements.fingerprint(model)}."),
        ("Scored by", f"posterisk {__version__}"),
    ]
    sections = {
        "Cautions": cautions,
        "The model": facts,
        "The columns": [(column.heading, column.meaning) for column in columns],
    }
    return [Section(title, [row for row in rows if row[1]]) for title, rows in sections.items()]
