"""The sentences of the methods about added markers and scores in use."""

from posterisk.core.wording import listed, when
from posterisk.report.subject import label_of
from posterisk.study.results import Results


def planned_contrasts(results: Results) -> str:
    added, scores = (
        listed(
            (
                label_of(results, column)
                for each in results.contrasts
                if each.topic == topic and each.model == results.focus
                for column in each.columns
            ),
            most=99,
        )
        for topic in ("added", "score")
    )
    how = (
        "recalibrated within the same training rows" if results.development else "by the AUC alone"
    )
    said = (
        when(
            added,
            f"To test the value of {added}, each model was also fitted without it, on the same "
            "folds; the main model's test was not corrected for multiplicity.",
        ),
        when(scores, f"The main model was compared with {scores}, {how}."),
    )
    return " ".join(filter(None, said))
