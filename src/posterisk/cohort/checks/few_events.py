"""Whether there are enough patients and events for the number of parameters."""

from math import ceil

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import TimeToEvent, sampling_weight
from posterisk.core.findings import Finding, Status
from posterisk.core.wording import counted
from posterisk.stats.sample_size import DevelopmentSize, development_size
from posterisk.stats.survival.sample_size import FollowUpSize, follow_up_size


def needed_for_development(cohort: Cohort) -> tuple[DevelopmentSize | FollowUpSize, float]:
    """Return the sample size by Riley's criteria, and the event rate among rows or patients."""
    target, parameters = cohort.target, cohort.schema.parameters
    used = sampling_weight(target) > 0
    if not isinstance(target, TimeToEvent):
        rate = float(target.event[used].mean())
        return development_size(parameters, rate), rate
    last = max(target.horizons)
    event, time = target.follow_up(cohort.patient, last).event, target.time.clip(max=last)
    if visits := cohort.visits:
        # A patient counts once, with all the time that any of their visits' horizons covers.
        since_previous = visits.start - visits.start[visits.previous]
        time = time - (time[visits.previous] - since_previous).clip(0) * ~visits.is_first
        event, used = (np.bincount(cohort.patient, each) > 0 for each in (event, used))
        time = np.bincount(cohort.patient, time).astype(float)
    rate, followed = float(event[used].mean()), float(time[used].mean())
    return follow_up_size(parameters, rate / followed, followed, last), rate


def check_sample_size(cohort: Cohort) -> Finding:
    """Check Riley's criteria against the number of patients, and not of rows or weights."""
    used = sampling_weight(cohort.target) > 0
    patients, parameters = len(np.unique(cohort.patient[used])), cohort.schema.parameters
    needed, rate = needed_for_development(cohort)
    events = f"{round(patients * rate):,}"
    if patients < used.sum() and not cohort.visits:
        events = f"about {events} at its rows' event rate"
    message = (
        f"Riley's criteria ask for {needed.patients:,} patients ({ceil(needed.events):,} events) "
        f"for {counted(parameters, 'parameter')} and a model of modest strength; the cohort "
        f"has {patients:,} ({events}). A network needs at least as many."
    )
    if patients >= needed.patients:
        return Finding(code="few-events", status=Status.PASS, message=message)
    message = f"Too few events, so expect unstable risks. {message}"
    repair = "Choose fewer predictors on clinical grounds, merge rare categories or add patients."
    return Finding(code="few-events", status=Status.CONCERN, message=message, repair=repair)
