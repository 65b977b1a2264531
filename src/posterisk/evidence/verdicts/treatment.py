"""A trial's three questions: does the treatment help, does that vary, and is it well predicted?"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import final

from posterisk.cohort.words import ColumnWords
from posterisk.core import numbers
from posterisk.core.counts import is_small
from posterisk.core.estimates import Interval
from posterisk.core.findings import Finding, Status
from posterisk.core.wording import listed, when
from posterisk.evidence.treatment.effects import ArmEffect
from posterisk.evidence.treatment.modifiers import CLAIM_LEVEL
from posterisk.evidence.verdicts.answer import Judgement, Tone

AVERAGE, VARIES, CALIBRATED = "average-benefit", "benefit-varies", "benefit-calibration"
CODES = (AVERAGE, VARIES, CALIBRATED)
UNTESTED, ARM_UNTESTED = "benefit-untested", "arm-untested"
_RELY_ON_THE_AVERAGE = (
    "Report the observed difference between the arms, and choose no treatment by this model."
)


@final
@dataclass(frozen=True)
class TrialVerdicts:
    effects: Mapping[str, ArmEffect]
    words: Mapping[str, ColumnWords]
    focus: str

    def arm(self, level: str) -> str:
        """An arm's name. A bare code such as 1 needs its column beside it."""
        column = next(iter(self.effects.values())).column
        words = self.words.get(column, ColumnWords())
        name = words.name_of(level)
        is_code = len(name) < 2 or name.isdigit() or name.lower() in ("yes", "no", "true", "false")
        return when(is_code, f"{words.label or column} = ") + name

    def modifier(self, effect: ArmEffect) -> str:
        name = effect.variation.modifier
        return (self.words.get(name, ColumnWords()).label or name) if name else "baseline risk"

    def benefits(self, of: Callable[[ArmEffect], Interval]) -> str:
        """In percentage points, for each arm that has an estimate."""
        return listed(
            f"{numbers.with_limits(of(each), numbers.points)} for {name}"
            for name, each in self._arms_where(lambda x: of(x).estimate is not None).items()
        )

    def judgements(self, fixed: Collection[str | None], repair: str) -> Iterator[Judgement]:
        """`fixed` holds the modifiers that the model cannot follow, and `repair` mends that."""
        yield from (self._average(), self._varies(), self._calibrated(fixed, repair))

    def _answer(self, code: str, question: str, answer: str, tone: Tone, detail: str) -> Judgement:
        status = Status.NOT_ASSESSED if tone == "none" else Status.PASS
        finding = Finding(code=code, status=status, message=detail, subject=self.focus)
        return Judgement(finding, question, answer, tone, detail)

    def _arms_where(self, holds: Callable[[ArmEffect], object]) -> dict[str, ArmEffect]:
        return {self.arm(name): each for name, each in self.effects.items() if holds(each)}

    def _average(self) -> Judgement:
        """The answer is the trial's own, from the arms as they were randomised."""
        helps = self._arms_where(lambda each: each.crude.benefit.side_of(0) > 0)
        harms = self._arms_where(lambda each: each.crude.benefit.side_of(0) < 0)
        some = when(len(self.effects) > 1, f", for {listed(helps or harms)}")
        answer: tuple[str, Tone] = ("Not clearly", "doubt")
        if helps or harms:
            answer = (f"Yes{some}", "good") if helps else (f"It raises it{some}", "bad")
        first = next(iter(self.effects.values()))
        # This text stays when small counts are hidden, so it must not reveal one.
        observed = when(not is_small(*first.reveals), self.benefits(lambda x: x.crude.benefit))
        detail = f"Against {self.arm(first.control)}, the " + (
            f"observed benefit per 100 patients is {observed}. The model's average is "
            if observed
            else "model's average benefit per 100 patients is "
        )
        detail += f"{self.benefits(lambda each: each.average_benefit)}."
        detail += when(harms, f" The risk was higher with {listed(harms)}.")
        if first.arms_differ:
            answer = ("It cannot be told", "doubt")
            detail += " The arms were not alike, so this may not be the treatment's doing."
        return self._answer(AVERAGE, "Does the treatment lower the risk?", *answer, detail)

    def _varies(self) -> Judgement:
        question = "Does benefit vary by more than baseline risk explains?"
        tested = self._arms_where(lambda each: each.variation.p is not None)
        if not tested:
            why = next(iter(self.effects.values())).variation.reason
            return self._answer(VARIES, question, "Not assessed", "none", str(why))
        shown = self._arms_where(lambda each: each.variation.is_shown)
        named = shown or self._arms_where(lambda each: each.variation.is_hinted)
        found = listed(
            f"of {arm} with {self.modifier(each)} ({numbers.p_phrase(each.variation.p or 0)})"
            for arm, each in named.items()
        )
        if shown:
            detail = (
                f"There is evidence of a change in the relative effect {found}. It needs "
                "confirming in another trial."
            )
            return self._answer(VARIES, question, "Yes", "doubt", detail)
        if named:
            detail = (
                f"There is a hint of a change in the relative effect {found}, which is too weak "
                "to act on."
            )
            return self._answer(VARIES, question, "Not clearly", "doubt", detail)
        p = min(each.variation.p or 0 for each in tested.values())
        detail = (
            "There is no evidence that the relative effect differs between patients "
            f"({numbers.p_phrase(p)}). That is usual, and few trials are large enough to rule it "
            "out."
        )
        return self._answer(VARIES, question, "No evidence", "good", detail)

    def _calibrated(self, fixed: Collection[str | None], repair: str) -> Judgement:
        question = "Does the predicted benefit match the trial?"
        tests = [x.calibration_p for x in self.effects.values() if x.calibration_p is not None]
        missed = self._arms_where(lambda x: x.variation.is_shown and x.variation.modifier in fixed)
        if not (tests or missed):
            why = "No quarter of the patients has an observed risk in both arms."
            return self._answer(CALIBRATED, question, "Not assessed", "none", why)
        if missed:
            modifiers = listed(dict.fromkeys(map(self.modifier, missed.values())))
            detail = f"The relative effect changes with {modifiers}, which the model cannot follow."
        else:
            is_wrong, repair = min(tests) < CLAIM_LEVEL, _RELY_ON_THE_AVERAGE
            detail = (
                "In quarters of patients by predicted benefit, the observed benefit "
                f"{'differed' if is_wrong else 'did not clearly differ'} from it "
                f"({numbers.p_phrase(min(tests))})."
            )
            if not is_wrong:
                return self._answer(CALIBRATED, question, "No clear fault", "good", detail)
        found = self._answer(CALIBRATED, question, "No", "bad", detail)
        update = {"status": Status.CONCERN, "repair": repair or _RELY_ON_THE_AVERAGE}
        return found._replace(finding=found.finding.model_copy(update=update))
