"""A model as plain data: a JSON manifest, and the arrays that it names."""

from collections.abc import Callable
from typing import Annotated, Any, Final, Literal, Self, final

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from posterisk.cohort.schema import Schema
from posterisk.core.migrations import migrated_manifest
from posterisk.core.records import Floats, Probability, Record
from posterisk.scoring.about import About
from posterisk.scoring.checks.familiarity import Familiarity
from posterisk.scoring.checks.signature import Signature
from posterisk.scoring.cohort_profile import CohortProfile, NoProfile
from posterisk.scoring.explaining.explanation import Explainer
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.heads import LogisticHead, StoredHazards
from posterisk.scoring.graph.layers import Affine, Block, Diagonal, Elementwise, Function, Layer
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.missing.conditioning import Mixture
from posterisk.scoring.missing.joint import Joint
from posterisk.scoring.missing.margin import Margin
from posterisk.scoring.missing.unknown import Blanks
from posterisk.scoring.referral import Referral
from posterisk.scoring.scores import AnyScorer, Scorer

VERSION: Final = 3
Array = NDArray[Any]
CodedRows = tuple[tuple[float | None, ...], ...]  # a coded matrix, with null for missing


@final
class StoredWeights(Record):
    kind: Literal["affine", "diagonal"]
    weight: str  # the names of arrays
    bias: str


@final
class StoredFunction(Record):
    kind: Function


@final
class StoredBlock(Record):
    name: str
    inputs: tuple[int, ...]
    layers: tuple[Annotated[StoredWeights | StoredFunction, Field(discriminator="kind")], ...]
    output: int = 0


@final
class StoredJoint(Record):
    margins: tuple[Margin, ...]
    states: tuple[int, ...]
    shares: str  # the names of arrays
    means: str
    covariances: str
    noise: str


@final
class Check(Record):
    """Made-up patients, and the risks that they had when the model was saved."""

    patients: CodedRows
    risks: Annotated[tuple[float, ...], Field(min_length=1)]


@final
class Manifest(Record):
    """A field that is added later has a default, so that every earlier file stays valid."""

    format: Literal["posterisk-model"] = "posterisk-model"
    version: Literal[1, 2, 3] = VERSION
    key: str
    simulated: bool
    about: About = Field(default_factory=About)
    columns: Schema
    threshold: Probability
    referral: Referral
    familiarity: Familiarity | None  # null without a profile, as are `orders` and `joint`
    encoding: Encoding
    blocks: tuple[StoredBlock, ...]
    intercept: float = 0.0
    slope: Annotated[float, Field(gt=0)] = 1.0
    hazards: StoredHazards | None = None  # for a time to event, in place of those two
    background: CodedRows
    orders: str | None
    joint: StoredJoint | None = None
    blanks: Blanks = "learned"  # as it was developed, and so scores by default
    learned_from: tuple[Signature, ...] = ()
    check: Check

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: Any) -> Any:
        return migrated_manifest(stored) if "version" in stored else stored

    @model_validator(mode="after")
    def _same_predictors(self) -> Self:
        names = [predictor.name for predictor in self.columns.predictors]
        if self.familiarity is None:
            if self.background or self.orders or self.joint:
                raise ValueError("it holds only part of a profile")
        elif names != [profile.name for profile in self.familiarity.profiles]:
            raise ValueError("the profiles are not those of the predictors")
        if any(len(row) != len(names) for row in (*self.background, *self.check.patients)):
            raise ValueError("a made-up patient does not have one value for each predictor")
        if not all(0 <= source < len(names) for source in self.encoding.sources):
            raise ValueError("the encoding reads a predictor that is not there")
        if self.joint and len(self.joint.margins) - len(self.joint.states) != len(names):
            raise ValueError("the joint distribution is not that of the predictors")
        if (self.hazards is None) != (self.columns.outcome.follow_up is None):
            raise ValueError("a time to event has hazards, and no other outcome does")
        return self


def _rows(values: Floats) -> CodedRows:
    return tuple(tuple(None if x != x else x for x in row) for row in values.tolist())


def matrix(rows: CodedRows) -> Floats:
    return np.array(rows, dtype=np.float64)


def _check(model: Scorer) -> Check:
    patients = model.profile.check_patients()
    risks = model.filled.risk_draws(patients).mean(axis=0)
    return Check(patients=_rows(patients), risks=tuple(float(f"{risk:.10g}") for risk in risks))


def to_manifest(model: Scorer) -> tuple[Manifest, dict[str, Array]]:
    """The manifest, and its arrays by name."""
    arrays: dict[str, Array] = {}

    def keep(array: Array) -> str:
        name = f"arrays/{len(arrays)}.npy"
        arrays[name] = np.ascontiguousarray(array, dtype=array.dtype.newbyteorder("<"))
        return name

    def stored(layer: Layer) -> StoredWeights | StoredFunction:
        if isinstance(layer, Elementwise):
            return StoredFunction(kind=layer.function)
        kind: Literal["affine", "diagonal"] = "affine" if isinstance(layer, Affine) else "diagonal"
        # Whole numbers become floats, which are all that the reader takes for weights.
        weight, bias = (keep(x.astype(np.result_type(x, 1.0))) for x in (layer.weight, layer.bias))
        return StoredWeights(kind=kind, weight=weight, bias=bias)

    def stored_joint(joint: Joint) -> StoredJoint:
        shares, means, covariances = (keep(each.astype(np.float32)) for each in joint.mixture)
        return StoredJoint(
            margins=joint.margins,
            states=joint.states,
            shares=shares,
            means=means,
            covariances=covariances,
            noise=keep(joint.noise.astype(np.float16)),
        )

    def profile_fields(profile: CohortProfile | NoProfile) -> dict[str, Any]:
        if isinstance(profile, NoProfile):
            return {"familiarity": None, "background": (), "orders": None}
        orders = profile.explainer.orders
        return {
            "familiarity": profile.familiarity,
            "background": _rows(profile.explainer.background),
            "orders": None if orders is None else keep(orders.astype(np.int32)),
            "joint": profile.joint and stored_joint(profile.joint),
        }

    posterior = model.posterior
    manifest = Manifest(
        key=model.key,
        simulated=model.simulated,
        about=model.about,
        columns=model.schema,
        threshold=model.threshold,
        referral=model.referral,
        encoding=posterior.encoding,
        blocks=tuple(
            StoredBlock(
                name=b.name, inputs=b.inputs, layers=tuple(map(stored, b.layers)), output=b.output
            )
            for b in posterior.blocks
        ),
        **posterior.head.stored(keep),
        **profile_fields(model.profile),
        blanks=model.blanks,
        learned_from=model.learned_from,
        check=_check(model),
    )
    return manifest, arrays


def from_manifest(
    kind: type[AnyScorer], manifest: Manifest, array: Callable[[str], Array]
) -> AnyScorer:
    def layer(stored: StoredWeights | StoredFunction) -> Layer:
        if isinstance(stored, StoredFunction):
            return Elementwise(stored.kind)
        return (Affine if stored.kind == "affine" else Diagonal)(
            array(stored.weight), array(stored.bias)
        )

    blocks = tuple(
        Block(b.name, b.inputs, tuple(map(layer, b.layers)), b.output) for b in manifest.blocks
    )
    hazards = manifest.hazards
    head = hazards.head(array) if hazards else LogisticHead(manifest.intercept, manifest.slope)
    return kind(
        key=manifest.key,
        schema=manifest.columns,
        posterior=FrozenPosterior(manifest.encoding, blocks, head),
        threshold=manifest.threshold,
        referral=manifest.referral,
        profile=_profile(manifest, array),
        simulated=manifest.simulated,
        about=manifest.about,
        blanks=manifest.blanks,
        learned_from=manifest.learned_from,
    )


def _profile(manifest: Manifest, array: Callable[[str], Array]) -> CohortProfile | NoProfile:
    if manifest.familiarity is None:
        return NoProfile(manifest.columns.predictors, manifest.encoding.sources)
    orders = None if manifest.orders is None else array(manifest.orders).astype(np.int64)
    joint = None
    if stored := manifest.joint:
        arrays = stored.shares, stored.means, stored.covariances, stored.noise
        *mixture, noise = (array(name).astype(np.float64) for name in arrays)
        joint = Joint(stored.margins, stored.states, Mixture(*mixture), noise)
    return CohortProfile(
        manifest.familiarity, Explainer(matrix(manifest.background), orders), joint
    )
