"""An existing score's predictions in a study: as it was given, and recalibrated."""

from dataclasses import dataclass, replace
from typing import Self, final

from posterisk import stats
from posterisk.cohort.cohort import Cohort
from posterisk.core.records import Floats, Ints
from posterisk.evidence.contrasts import Question
from posterisk.evidence.scores import Form, Reading, reading_of
from posterisk.models.keys import GIVEN, RECALIBRATED, Key
from posterisk.stats.observed import Observed
from posterisk.stats.score_recalibration import recalibrate_score
from posterisk.study.jobs.results import RefitRisks
from posterisk.study.planning.plan import Plan


@final
@dataclass(frozen=True)
class ComparedScore:
    name: str
    cohort: Cohort  # of development
    reading: Reading

    @classmethod
    def of(cls, name: str, cohort: Cohort) -> Self:
        observed = cohort.target.observed(cohort.patient)
        return cls(name, cohort, reading_of(observed, cohort.scores[name]))

    @property
    def key(self) -> Key:
        return Key(GIVEN, tag=self.name)

    @property
    def forms(self) -> dict[str, Form]:
        """The score's forms by key. One that is not a probability has only a recalibrated form."""
        if self.reading.form == "ranks":
            return {str(self.key): "recalibrated"}
        recalibrated = str(Key(RECALIBRATED, tag=self.name))
        return {str(self.key): self.reading.form, recalibrated: "recalibrated"}

    def question(self, focus: str, observed: Observed, score: Floats) -> Question:
        """The planned comparison with this score, in rows with these outcomes and score values."""
        order = replace(self.reading, form="ranks").forecast(observed, score, observed.rate)
        return Question("score", (self.name,), focus, str(self.key), self.forms, order)

    def predict(self, training: Ints, score: Floats, plan: Plan) -> dict[str, RefitRisks]:
        """Each form's risks for these scores, learned from the development rows in `training`.

        Raises `NotEstimable` if those rows do not allow a recalibration.
        """
        cohort, reading = self.cohort, self.reading
        observed = cohort.target.take(training).observed(cohort.patient[training])
        seen = cohort.scores[self.name].values[training]
        recalibration = recalibrate_score(observed, reading.scaled(seen))

        def risk(form: Form, values: Floats) -> Floats:
            if form == "recalibrated":
                return recalibration(reading.scaled(values))
            return reading.risk(values, average=reading.mean_risk(observed, seen))

        return {
            key: RefitRisks(risk(form, score), _threshold(observed, risk(form, seen), plan))
            for key, form in self.forms.items()
        }


def _threshold(training: Observed, risk: Floats, plan: Plan) -> float:
    """Choose a score's threshold by the same rule as a model's."""
    if plan.threshold or plan.threshold_stands_in:
        return plan.threshold or training.rate
    return stats.choose_threshold(
        training, risk, sensitivity=plan.sensitivity, specificity=plan.specificity
    )
