"""A model that can be saved and shared, with everything that scoring a patient needs."""

import io
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, final, get_args

import numpy as np

from posterisk.cohort.schema import Schema
from posterisk.core.errors import PosteriskError
from posterisk.core.files import write_atomically
from posterisk.core.findings import Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats
from posterisk.core.wording import listed
from posterisk.scoring.checks.familiarity import fit_familiarity, flagged
from posterisk.scoring.cohort_profile import CohortProfile
from posterisk.scoring.equation.building import model_of
from posterisk.scoring.equation.file import MOST_BYTES, is_equation_file, read_equation
from posterisk.scoring.explaining.explanation import fit_explainer
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.graph.threads import all_cores
from posterisk.scoring.missing.joint import Joint
from posterisk.scoring.missing.not_measured import fit_referral
from posterisk.scoring.missing.unknown import Blanks, Filled
from posterisk.scoring.model_file import read_model, to_bytes
from posterisk.scoring.referral import Referral, ReferralPlan
from posterisk.scoring.scores import Scorer, ScoreStream
from posterisk.scoring.summary import summarise

if TYPE_CHECKING:
    import pandas as pd


@final
@dataclass(frozen=True, repr=False, eq=False)
class RiskModel(Scorer):
    """A fitted risk model. `score` and `save` are public; the fields are not."""

    def __repr__(self) -> str:
        return (
            f"<RiskModel {self.key} for {self.schema.outcome.name!r}: "
            f"{len(self.schema.predictors)} predictors, {self.posterior.draws} draws, "
            f"threshold {self.threshold:.3g}>"
        )

    def score(
        self,
        table: "pd.DataFrame | str | PathLike[str]",
        explain: bool = False,
        *,
        horizon: float | None = None,
        blanks: Blanks | None = None,
        mapping: "str | PathLike[str] | None" = None,
        dictionary: "str | PathLike[str] | None" = None,
        confirm: str | Sequence[str] = (),
        carry: str | Sequence[str] = (),
        out: "str | PathLike[str] | None" = None,
    ) -> "pd.DataFrame":
        """Each patient's risk, interval and decision.

        Parameters
        ----------
        table : data frame or path
            A row for each patient, with the model's columns.
        explain : bool, default=False
            Whether to add the reasons for each risk, from its Shapley values.
        horizon : float, optional
            With a time to event, any time up to the model's last horizon; by default its first.
        blanks : {"learned", "unknown"}, optional
            With "unknown", no blank is read as "not measured, as in development".
        mapping : path, optional
            A mapping file, which says where the model's columns are in this table.
        dictionary : path, optional
            A dictionary, whose level names translate the table's words or codes.
        confirm : str or sequence of str, optional
            Columns to score although none of their cells can be read, as "other-coding=ward".
        carry : str or sequence of str, optional
            Columns of the table to put before the scores, as text.
        out : path, optional
            A file to write as well. One ending in .xlsx is a workbook, and any other is CSV.

        Returns
        -------
        DataFrame
            A row for each patient, in order, with the columns of `posterisk score`. Every finding
            about the batch is in `attrs["findings"]`.

        Warns
        -----
        UserWarning
            For each concern, such as a batch that has shifted as a whole.
        """
        import pandas as pd

        from posterisk.scoring.matching.reading import batch_for
        from posterisk.scoring.output.naming import ROW, RowNames
        from posterisk.scoring.output.score_files import score_file

        model = self.at(horizon).with_blanks(blanks)
        options = {"mapping": mapping, "dictionary": dictionary, "confirm": confirm}
        batch = batch_for(model, table, options)
        stream = model.with_unrecorded(batch.unrecorded).stream(explain)
        names = RowNames([carry] if isinstance(carry, str) else carry, self.schema.id)
        with all_cores():
            parts = [names.added(stream, part) for part in batch.parts]
        scored = pd.concat(parts, ignore_index=True)
        if out is not None:
            inputs = (table, mapping, dictionary)
            with score_file(Path(out).expanduser(), model, stream, inputs) as write:
                write(scored)
        if isinstance(table, pd.DataFrame):
            scored.index = table.index
            if scored.columns[-1] == ROW:  # the index names the rows
                del scored[ROW]
        findings = stream.findings()
        scored.attrs["findings"] = [finding.model_dump(mode="json") for finding in findings]
        for finding in findings:
            if finding.status is Status.CONCERN:
                warnings.warn(f"{finding.message} {finding.repair}", stacklevel=2)
        return scored

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, whole or not at all, having checked that it loads.

        Parameters
        ----------
        path : path
        """
        data = to_bytes(self)
        from_bytes(data)
        write_atomically(Path(path).expanduser(), data)

    def stream(self, explain: bool = False) -> ScoreStream:
        return ScoreStream(self, explain)

    def at(self, horizon: float | None) -> "RiskModel":
        """The model of the risk by another time, with the same threshold. None changes nothing."""
        if horizon is None:
            return self
        times = self.about.published.horizons if self.about.published else ()
        if times and horizon not in times:
            message = (
                "The equation's baseline gives risks by {} alone. Make {horizon} one of those."
            )
            raise PosteriskError(phrase(message, listed(f"{each:,.10g}" for each in times)))
        return replace(self, posterior=self.posterior.at(horizon))

    def with_primary_horizon(self, horizon: float) -> "RiskModel":
        """The model with this as its first horizon, to which the threshold applies."""
        outcome = self.schema.outcome
        assert outcome.follow_up is not None
        horizons = tuple(dict.fromkeys((horizon, *outcome.follow_up.horizons)))
        frame = outcome.follow_up.model_copy(update={"horizons": horizons})
        outcome = outcome.model_copy(update={"follow_up": frame})
        return replace(self.at(horizon), schema=self.schema.model_copy(update={"outcome": outcome}))

    def with_blanks(self, blanks: Blanks | None) -> "RiskModel":
        """The model with blanks read in this way. None changes nothing."""
        if blanks not in (None, *get_args(Blanks)):
            raise PosteriskError(phrase("{blanks} is learned or unknown, not {!r}.", blanks))
        if blanks == "unknown" and self.joint is None:
            message = (
                "This model holds no distribution of its predictors, so it cannot draw unknown "
                "values. Leave out {blanks}, or use a model from a new study."
            )
            raise PosteriskError(phrase(message))
        return self if blanks is None else replace(self, blanks=blanks)

    def with_unrecorded(self, predictors: Collection[str]) -> "RiskModel":
        """The model for patients in whom these predictors are unknown, and not "not measured"."""
        names = [predictor.name for predictor in self.schema.predictors]
        unrecorded = tuple(at for at, name in enumerate(names) if name in predictors)
        if unrecorded and self.joint is None:
            message = (
                "This model holds no distribution of its predictors, so it cannot allow for one "
                "that {mapping} declares unknown. Use a model from a new study."
            )
            raise PosteriskError(phrase(message))
        return replace(self, unrecorded=unrecorded) if unrecorded != self.unrecorded else self

    def recalibrated(
        self, intercept: float, slope: float, values: Floats, *, key: str | None = None
    ) -> "RiskModel":
        """A copy with each draw's log-odds mapped by a line, which was fitted on `values`."""
        return self.updated(self.posterior.recalibrated(intercept, slope), values, key=key)

    def updated(
        self,
        posterior: FrozenPosterior,
        values: Floats,
        *,
        key: str | None = None,
        weight: Floats | None = None,
    ) -> "RiskModel":
        """A copy with a new posterior. Any referral cut-off is estimated again, from `values`."""
        of_other_risks = {"validation": None, "external": (), "conclusion": None}
        about = self.about.model_copy(update=of_other_risks)
        changed = replace(self, key=key or self.key, posterior=posterior, about=about)
        referral = _referral(self.referral.plan, changed, values, weight)
        return replace(changed, referral=referral, unrecorded=())


def from_bytes(data: bytes) -> RiskModel:
    return read_model(RiskModel, io.BytesIO(data), "The model file")


def from_equation(data: bytes, name: str, subject: str) -> RiskModel:
    equation = read_equation(data, subject)
    try:
        return model_of(RiskModel, equation, name)
    except (PosteriskError, ValueError) as error:
        raise PosteriskError(phrase("{}: {}", subject, error.args[0])) from error


def load(path: str | PathLike[str]) -> RiskModel:
    """Read a model file of any version, or an equation file. It runs no code from the file.

    Parameters
    ----------
    path : path
        An equation file's name ends in `.toml`.

    Returns
    -------
    RiskModel

    Raises
    ------
    PosteriskError
        If the file is damaged, or no longer gives the risks that it gave when it was saved, or if
        an equation does not give its worked examples.
    """
    try:
        with Path(path).expanduser().open("rb") as file:
            if is_equation_file(Path(path)):
                return from_equation(file.read(MOST_BYTES + 1), Path(path).stem, f"{path}")
            return read_model(RiskModel, file, f"The model file {path}")
    except OSError as error:
        raise PosteriskError(
            f"Cannot read the model file {path}: {error.strerror}. "
            "Give the path of the model.posterisk in a study's folder, or of an equation file."
        ) from error


def _referral(
    plan: ReferralPlan, model: RiskModel, values: Floats, weight: Floats | None
) -> Referral:
    if not plan.learns:
        return Referral(plan=plan)
    unfamiliar = flagged(
        model.profile.flags(values, {}, model.blanks, model.unrecorded), len(values)
    )
    summary = summarise(model.filled, values, model.threshold)
    return fit_referral(plan, model.filled, values, summary, unfamiliar, weight)


def build_model(
    key: str,
    schema: Schema,
    posterior: FrozenPosterior,
    values: Floats,
    *,
    threshold: float,
    referral: ReferralPlan,
    rng: np.random.Generator,
    simulated: bool = False,
    joint: Joint | None = None,
    blanks: Blanks = "learned",
    weight: Floats | None = None,
) -> RiskModel:
    """Complete a fitted posterior from its coded training rows, and their sampling weights."""
    completed = values if joint is None else Filled.of(posterior, joint, blanks).completed(values)
    model = RiskModel(
        key=key,
        schema=schema,
        posterior=posterior,
        threshold=threshold,
        referral=Referral(plan=ReferralPlan()),
        profile=CohortProfile(
            fit_familiarity(schema.predictors, values, weight),
            fit_explainer(posterior, schema.predictors, completed, rng, weight),
            joint,
        ),
        simulated=simulated,
        blanks=blanks,
    )
    return replace(model, referral=_referral(referral, model, values, weight))
