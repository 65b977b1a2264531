"""Is the model fit to use? One answer, the stage that it has reached, and what to do next."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, final

from posterisk.core import numbers
from posterisk.core.counts import Shown
from posterisk.core.finding_catalogue import CONCERNS, DO_NOT_ACT, RULE_OUT_A_LEAK, Severity
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Phrase, phrase
from posterisk.core.records import Message, Record
from posterisk.core.wording import capitalised, listed, quoted, when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.validation.external import CODE, External, failing_groups, in_words
from posterisk.evidence.verdicts.design import NEW_SITE, PRECISION
from posterisk.evidence.verdicts.rivals import BASELINES, is_simpler
from posterisk.evidence.verdicts.stages import STAGES, Origin, Stage, furthest_stage
from posterisk.evidence.verdicts.steps import Step, steps_for
from posterisk.evidence.verdicts.treatment import ARM_UNTESTED, UNTESTED
from posterisk.models.keys import Key
from posterisk.scoring.about import Fitness

Grade = Literal["suspect", "faulty", "unproven", "promising", "sound", "validated"]
Tests = Mapping[str, Evidence]  # those of the furthest stage, by the words that follow "in"
_FIRST_STEPS = 3
_BENEFIT, _SUBGROUPS = "net-benefit", "subgroup-calibration"

_ANSWERS: dict[Grade, tuple[str, Fitness]] = {
    "suspect": ("Not fit to use: its figures may be misleading.", "bad"),
    "faulty": ("Not fit to use as it is.", "bad"),
    "unproven": ("Not yet fit to use: {}.", "doubt"),
    "promising": ("Promising, but not yet fit to use.", "doubt"),
    "sound": ("Sound so far: validate it elsewhere before any use.", "doubt"),
    "validated": ("Fit to try in patients like those it was validated in.", "good"),
}
_NO_BENEFIT = "it has shown no clear benefit"
_NO_RISKS = "only its order of patients was judged"


@final
class Conclusion(Record):
    """The fields that have defaults are absent from the results of earlier releases."""

    grade: Grade
    answer: str  # one short sentence
    tone: Fitness
    detail: str  # why
    stage: Stage | None = None
    next: Message = ""  # what would take the model further, as instructions
    confirmed: tuple[str, ...] = ()  # by the user; each follows "confirmed that"
    steps: tuple[Step, ...]
    leading: Shown = _FIRST_STEPS  # how many of the steps a summary shows

    @property
    def stage_in_words(self) -> str:
        return STAGES[self.stage] if self.stage else ""

    @property
    def first_steps(self) -> tuple[Step, ...]:
        return self.steps[: self.leading]

    @property
    def other_steps(self) -> tuple[Step, ...]:
        return self.steps[self.leading :]


def concluded(
    evidence: Evidence,
    origin: Origin,
    external: Mapping[str, External],
    *,
    simulated: bool,
    has_visits: bool,
) -> Conclusion:
    """Only patients from elsewhere can make a model fit to use, and any fault forbids it."""
    stage, tests = furthest_stage(evidence, origin, external)
    keys = {evidence.focus, *(there.focus for there in external.values())}
    if origin == "internal":
        keys.add(str(Key.parse(evidence.focus).raw.fitted_as))
    concerns = [*_own_concerns(evidence, stage, tests), *_concerns_elsewhere(external, tests)]
    steps = steps_for(concerns, keys, has_visits=has_visits)
    gaps = {where: gap for where, test in tests.items() if (gap := _gap(test))}
    threshold = numbers.level(evidence.models[evidence.focus].threshold)
    grade: Grade
    if voiding := [each.findings[0].code for each in steps if each.severity is Severity.VOIDS]:
        grade, said = "suspect", [CONCERNS[code].conclusion for code in voiding]
    elif faults := [_sentence(each) for each in _faults(evidence, steps, external)]:
        grade, said = "faulty", faults
    elif gaps:
        grade = "unproven"
        said = [f"In {where}, {_gap_in_full(gap, threshold)}." for where, gap in gaps.items()]
    else:
        doubts = list(_doubts(evidence, steps, tests, simulated=simulated))
        best: Grade = "validated" if stage == "external" else "sound"
        grade = "promising" if doubts or stage == "unknown" else best
        held = "showed no clear fault" if _imprecise(tests) else "matched what happened"
        said = [
            f"In {listed(tests)}, its risks {held}, and it helped at the {threshold} threshold."
        ]
        said += doubts
    if grade not in ("suspect", "faulty"):
        said.append(_limit_of(stage, grade))
    if grade != "suspect":
        said += _asides(evidence, steps, stage)
    answer, tone = _ANSWERS[grade]
    first = [step for at, step in enumerate(steps) if at < _FIRST_STEPS or _is_grave(step)]
    return Conclusion(
        grade=grade,
        answer=answer.format(*gaps.values()),
        tone=tone,
        detail=" ".join(filter(None, said)),
        stage=stage,
        next=_next(grade, stage, steps, evidence, tests),
        confirmed=_confirmed(evidence.findings),
        steps=(*first, *(step for step in steps if step not in first)),
        leading=len(first),
    )


def _confirmed(findings: Sequence[Finding]) -> tuple[str, ...]:
    """Statements that differ only in their columns are made into one."""
    columns: dict[str, list[str]] = {}
    for each in findings:
        if said := each.confirmed:
            claim = said.replace(quoted(each.columns, 4), "{columns}") if each.columns else said
            columns.setdefault(claim, []).extend(each.columns)
    return tuple(
        claim.replace("{columns}", quoted(dict.fromkeys(names), 12))
        for claim, names in columns.items()
    )


def _is_grave(step: Step) -> bool:
    """No number of other concerns may push such a step out of a summary."""
    return step.severity in (Severity.VOIDS, Severity.FAULT) or step.action == DO_NOT_ACT.words


def _sentence(clause: str) -> str:
    return f"{capitalised(clause)}."


def _open(evidence: Evidence, code: str | None = None) -> list[Finding]:
    found = (each for each in evidence.findings if code in (None, each.code))
    return [each for each in found if each.status is Status.CONCERN]


def _has_passed(test: Evidence, code: str) -> bool:
    return code in test.verdict and test.verdict[code].status is Status.PASS


def _own_concerns(evidence: Evidence, stage: Stage, tests: Tests) -> Iterator[Finding]:
    """The run's concerns, less what a harder test has answered."""
    is_further = all(test is not evidence for test in tests.values())
    helps_there = is_further and all(_has_passed(test, _BENEFIT) for test in tests.values())
    # Risks that hold in a cohort of another event rate are not those of a sample of cases.
    round_shares = len(_open(evidence, "sampled-cohort"))
    is_a_cohort = stage == "external" and is_further and round_shares <= len(tests)
    for each in _open(evidence):
        if each.code == _BENEFIT and helps_there and evidence.verdict[_BENEFIT].tone != "bad":
            continue
        is_minor = each.code == "sampled-cohort" and is_a_cohort
        yield each.model_copy(update={"is_minor": True}) if is_minor else each
    if stage not in ("external", "developed"):
        message, repair = _limit_of(stage), _onward(stage)
        yield Finding(
            code="not-validated", status=Status.NOT_ASSESSED, message=message, repair=repair
        )


def _concerns_elsewhere(external: Mapping[str, External], tests: Tests) -> Iterator[Finding]:
    """Those that have an action of their own. The run's findings only sum them up."""
    for name, there in external.items():
        where = in_words(name, there.excluded)
        found = _open(there, _SUBGROUPS) if failing_groups(there) else []
        if where in tests or there.verdict[_BENEFIT].tone == "bad":
            found += _open(there, _BENEFIT)
        for each in found:
            yield each.model_copy(update={"message": Phrase(f"In {where}: ", each.message)})


def _faults(
    evidence: Evidence, steps: Sequence[Step], external: Mapping[str, External]
) -> Iterator[str]:
    failed = {code: answer for code, answer in evidence.verdict.items() if answer.tone == "bad"}
    faults = {f.code for step in steps if step.severity is Severity.FAULT for f in step.findings}
    own = {f.code for f in _open(evidence) if f.code in faults and not f.code.startswith(CODE)}
    for code in filter(own.__contains__, CONCERNS):
        if code == _SUBGROUPS and failing_groups(evidence):
            yield f"its risks are wrong for {failing_groups(evidence)}"
        elif code != _SUBGROUPS or "calibration" not in own:
            yield CONCERNS[code].conclusion + _at_sites(evidence, code)
    if _BENEFIT in failed:
        at = _at_sites(evidence, _BENEFIT)
        yield f"acting on it does worse than treating everyone or no one{at}"
    for name, there in external.items():
        if CODE + name in failed:
            where = in_words(name, there.excluded) + _at_sites(there, "calibration")
            for_groups = when(failing_groups(there), f", for {failing_groups(there)}")
            yield f"{CONCERNS[CODE + '*'].conclusion} in {where}{for_groups}"


def _at_sites(evidence: Evidence, code: str) -> str:
    sites = evidence.verdict[code].sites if code in evidence.verdict else ()
    return when(sites, f" at {listed(sites, most=4)}")


def _gap(test: Evidence) -> str:
    """The first of the two essentials that these patients leave unshown."""
    if test.models[test.focus].ranks_only:
        return _NO_RISKS
    if not _has_passed(test, _BENEFIT):
        return _NO_BENEFIT
    return when(not _has_passed(test, "calibration"), "its calibration is unclear")


def _gap_in_full(gap: str, threshold: str) -> str:
    if gap == _NO_RISKS:
        return "it gave a score and no risks"
    if gap == _NO_BENEFIT:
        return f"it was not shown to beat treating everyone or no one at the {threshold} threshold"
    return f"it helped at the {threshold} threshold, but its risks could still be far out"


def _imprecise(tests: Tests) -> list[str]:
    return [where for where, test in tests.items() if _open(test, PRECISION)]


def _blocking(steps: Sequence[Step]) -> list[str]:
    """The actions that stand in the way, to go inside a sentence."""
    grave = (step for step in steps if step.severity in (Severity.VOIDS, Severity.BLOCKS))
    actions = (step.action for step in grave if step.action != DO_NOT_ACT.words)
    return [action[0].lower() + action[1:] for action in actions]


def _doubts(
    evidence: Evidence, steps: Sequence[Step], tests: Tests, *, simulated: bool
) -> Iterator[str]:
    """What keeps a model that showed no fault from the best answer at its stage."""
    if places := _imprecise(tests):
        where = when(len(tests) > 1, f" in {listed(places)}")
        yield f"But the intervals{where} are too wide to rule out errors that would matter."
    if _blocking(steps):
        yield "Some concerns must be settled first."
    if any(map(_is_matched_by_a_score, (evidence, *tests.values()))):
        yield "It does no better than a score that is already in use."
    if simulated:
        yield "The data are simulated."


def _is_matched_by_a_score(evidence: Evidence) -> bool:
    codes = {each.code for each in evidence.contrasts if each.topic != "added"}
    return any(code in codes and each.tone == "bad" for code, each in evidence.verdict.items())


def _limit_of(stage: Stage, grade: Grade | None = None) -> str:
    """What this stage cannot show."""
    if stage == "unknown":
        return "Nothing here shows that these patients were new to it."
    if stage != "external":
        return "It has not been tested in a cohort from elsewhere."
    beyond = (
        "That says nothing of other places or of groups that were not examined, nor yet that "
        "using it improves care."
    )
    return when(grade == "validated", beyond)


def _asides(evidence: Evidence, steps: Sequence[Step], stage: Stage) -> Iterator[str]:
    if any(each.action == RULE_OUT_A_LEAK.words for each in steps):
        yield "A leak has not been ruled out."
    if _open(evidence, UNTESTED):
        yield "The benefit of treatment that it predicts has not been tested in another trial."
    yield from (str(each.message) for each in _open(evidence, ARM_UNTESTED))
    if stage != "external" and _open(evidence, "few-events"):
        yield "It learned from few patients for its predictors, so one patient's risk is unstable."
    simpler = (f"gain-over-{name}" for name in BASELINES if is_simpler(name, evidence.focus))
    rivals = [evidence.verdict[code] for code in simpler if code in evidence.verdict]
    if tones := {each.tone for each in rivals if each.status is Status.CONCERN}:
        yield f"A simpler model does {'better' if 'bad' in tones else 'as well'}."


def _next(
    grade: Grade, stage: Stage, steps: Sequence[Step], evidence: Evidence, tests: Tests
) -> str:
    """First what stands in the way, and then the next stage."""
    said: list[str] = []
    if actions := _blocking(steps):
        said.append(_sentence(f"first {listed(actions[:2])}"))
    if grade == "suspect":
        return Phrase(*said, " No figure can be trusted until then.")
    if stage == "internal":
        said += [each.repair or "" for each in evidence.findings if each.code == NEW_SITE]
    gaps = set(map(_gap, tests.values()))
    if grade == "faulty":
        said.append("Correct the model, and test the corrected one in new patients.")
    elif _NO_RISKS in gaps:
        said.append("Turn the score into risks, and validate those.")
    elif _NO_BENEFIT in gaps:
        said.append("Look for better predictors, or test it in more patients.")
    elif stage == "external" and (grade == "unproven" or _imprecise(tests)):
        said.append("Validate it in more patients.")
    elif stage != "external" or not actions:
        said.append(_onward(stage))
    return Phrase(*[piece for each in said for piece in (" ", each)][1:])


def _onward(stage: Stage) -> str:
    if stage == "external":
        return "Study whether using it improves care, and watch its calibration over time."
    if stage == "unknown":
        return "Ask its makers which patients it learned from, and test it on others."
    return phrase("Before any use, {@validate} on a cohort from another place.")
