"""Whether there are enough patients and events for the number of parameters."""

from math import ceil

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import TimeToEvent
from posterisk.core.findings import Finding, Status
from posterisk.core.wording import counted
from posterisk.stats.sample_size import DevelopmentSize, development_size
from posterisk.stats.survival.sample_size import FollowUpSize, follow_up_size


def check_sample_size(cohort: Cohort) -> Finding:
    """Riley's criteria, counting patients rather than rows."""
    patients, rate = int(cohort.patient.max()) + 1, float(cohort.target.event.mean())
    parameters = cohort.schema.parameters
    needed: DevelopmentSize | FollowUpSize
    if isinstance(target := cohort.target, TimeToEvent):
        last = max(target.horizons)
        rate = float(target.follow_up(cohort.patient, last).event.mean())
        followed = float(target.time.clip(max=last).mean())
        needed = follow_up_size(parameters, rate / followed, followed, last)
    else:
        needed = development_size(parameters, rate)
    events = f"{round(patients * rate):,}"
    if patients < len(cohort.target):
        events = f"about {events} at its rows' event rate"
    message = (
        f"Riley's criteria ask for {needed.patients:,} patients ({ceil(needed.events):,} events) "
        f"for {counted(parameters, 'parameter')} and a model of modest strength; the cohort "
        f"has {patients:,} ({events}). They are a floor for a network."
    )
    if patients >= needed.patients:
        return Finding(code="few-events", status=Status.PASS, message=message)
    message = f"Too few events, so expect unstable risks. {message}"
    repair = "Choose fewer predictors on clinical grounds, merge rare categories or add patients."
    return Finding(code="few-events", status=Status.CONCERN, message=message, repair=repair)
