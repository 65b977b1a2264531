"""What is missing, and what the models made of it."""

from collections.abc import Iterator

from posterisk.core import numbers
from posterisk.core.wording import counted
from posterisk.report import cells
from posterisk.report.document import Listing, Part, ReportTable
from posterisk.report.lineup import Lineup
from posterisk.report.subject import label_of, messages_for
from posterisk.study.results import Results


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    if (found := results.missing_data) is None:
        return
    text = f"{counted(len(found.gaps), 'predictor')} had blanks"
    if (rows := found.incomplete_rows) is not None:
        text += f", in {counted(rows, 'row')} ({numbers.percent(rows / results.cohort.rows)})"
    yield " ".join([f"{text}.", *messages_for(results, "rests-on-blanks")])
    drawn = not results.validation or results.validation.blanks is not None
    yield ReportTable(
        "blanks",
        "Blanks by predictor",
        "Where the two risks differ, being blank goes with the outcome. A model can learn what "
        "“not measured” means; an unknown value is drawn from the patient's other values.",
        [
            {
                "Predictor": cells.predictor(gap.predictor, label_of(results, gap.predictor)),
                "Blank rows": cells.count(gap.rows),
                "Risk if blank": cells.estimate(gap.risk_if_blank, numbers.percent),
                "Risk if recorded": cells.estimate(gap.risk_if_recorded, numbers.percent),
                **({"Read as": "Not measured" if gap.is_state else "Unknown"} if drawn else {}),
            }
            for gap in found.gaps
        ],
        folded=True,
    )
    yield Listing(
        "missing-data-in-full",
        "The incomplete rows, and the AUC without the blanks",
        [cells.flat(found)],
    )
