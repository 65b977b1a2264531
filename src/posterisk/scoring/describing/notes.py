"""What is said beside a batch of scores: whom the model is for, and what its risks mean."""

from collections.abc import Iterator, Sequence

from posterisk.cohort.cohort import VisitsRead
from posterisk.cohort.schema import Schema
from posterisk.cohort.visits import ELAPSED
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Counted, phrase
from posterisk.core.wording import duration, quoted, when
from posterisk.scoring.about import STANDS_IN, About


def conclusion_notes(about: About) -> Iterator[Finding]:
    """These are notes and not warnings, since they hold for every batch of patients."""
    if about.lacks_threshold:
        message = "The equation has no threshold, so no decision is given."
        repair = "For decisions, add a line such as `threshold = 0.1` to its file."
        yield Finding(code="threshold", status=Status.NOT_ASSESSED, message=message, repair=repair)
    elif about.threshold_stands_in:
        yield Finding(
            code="threshold",
            status=Status.NOT_ASSESSED,
            message=STANDS_IN,
            repair=phrase("For decisions, run the study again with {threshold}."),
        )
    status = Status.PASS if about.is_fit_to_use else Status.NOT_ASSESSED
    detail = f" {about.conclusion.detail}" if about.conclusion else ""
    yield Finding(code="conclusion", status=status, message=about.caution + detail)


def treatment_notes(schema: Schema) -> Iterator[Finding]:
    if (treatment := schema.treatment) is None:
        return
    if treatment.control is None:
        message = (
            f"The treatment {treatment.name!r} was not analysed as randomised, so changing it does "
            "not show what it would do. Its part in a risk may reflect who was chosen for it."
        )
    else:
        message = (
            f"The risk and the decision are for {treatment.name!r} = {treatment.control!r}, the "
            "control, whatever arm a patient is in. A benefit is that risk less the risk under "
            "another arm. It counts no side effect."
        )
    yield Finding(code="treatment", status=Status.PASS, message=message, columns=(treatment.name,))


def eligibility_notes(
    schema: Schema, outside: Counted, unchecked: Sequence[str]
) -> Iterator[Finding]:
    if not schema.eligibility:
        return
    said = f"This model is for patients with {schema.meant_for}."
    lacks = when(unchecked, f" The file lacks {quoted(unchecked)}, so that was not checked.")
    if outside.number:
        message = phrase("{} Outside that, and flagged: {}.{}", said, outside, lacks)
        repair = "Do not act on those patients' risks."
        yield Finding(code="eligibility", status=Status.CONCERN, message=message, repair=repair)
    else:
        status = Status.NOT_ASSESSED if unchecked else Status.PASS
        yield Finding(code="eligibility", status=status, message=said + lacks)


def horizon_notes(schema: Schema, about: About, horizon: float | None) -> Iterator[Finding]:
    """The columns do not name their horizon, and a threshold is chosen for only one."""
    outcome = schema.outcome
    if (frame := outcome.follow_up) is None or horizon is None:
        return
    by, first = (duration(time, frame.unit) for time in (horizon, frame.horizons[0]))
    is_coded = outcome.column or not about.published
    event = f"{outcome.name!r} = {outcome.event!r}" if is_coded else outcome.in_words
    said = f"These are risks of {event} by {by}"
    said += " from each visit." if frame.has_visits else "."
    yield Finding(code="horizon", status=Status.PASS, message=said)
    if horizon != frame.horizons[0] and not about.lacks_threshold:
        yield Finding(
            code="other-horizon",
            status=Status.NOT_ASSESSED,
            message=f"The threshold and the referral rule were chosen for the risk by {first}, "
            f"so the decisions may not suit the risk by {by}.",
            repair=phrase("For the decisions that the study judged, leave out {horizon}."),
        )


def visit_notes(schema: Schema, visits: VisitsRead | None, rows: int) -> Iterator[Finding]:
    if not schema.has_visits:
        return
    if visits and visits.patients < rows:
        message = phrase(
            "Read {} of {}. A blank took the patient's latest earlier value.",
            *(Counted(rows, "visit"), Counted(visits.patients, "patient")),
        )
        yield Finding(code="visits", status=Status.PASS, message=message)
        return
    is_assumed = bool(visits and visits.made_elapsed)
    yield Finding(
        code="visits",
        status=Status.CONCERN if is_assumed else Status.NOT_ASSESSED,
        message="No patient has an earlier visit here, so "
        + ("each row was scored as a first visit." if is_assumed else "no blank was filled in."),
        repair=f"Add each patient's earlier visits, under one {schema.id!r}"
        + (f", or give {ELAPSED!r}." if is_assumed else ", or their latest known values."),
    )
