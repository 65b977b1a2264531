"""The name of a result: `model`, `model/condition` or `model/condition/recalibration`.

In place of the model, `model@base` is one without the added columns, and `given@COL` a score.
A score that is itself a risk stands beside its recalibration, `recalibrated@COL`.
"""

from typing import Literal, NamedTuple, final

from posterisk.core.phrases import phrase
from posterisk.core.records import OutcomeKind
from posterisk.models.registry import MODELS

Condition = Literal["none", "weights", "smote", "smote+weights"]
Recalibration = Literal["platt", "isotonic", "offset"]

UPDATED = "/updated"  # `validate` adds this to a key
BASE, GIVEN, RECALIBRATED = "base", "given", "recalibrated"
FIRST, HISTORY = "first", "history"  # with visits: never updated, and with earlier visits too
CONDITIONS = {
    "none": "no rebalancing",
    "weights": "class weights",
    "smote": "SMOTE",
    "smote+weights": "SMOTE + weights",
}
RECALIBRATIONS = {"platt": "Platt", "isotonic": "isotonic", "offset": "offset removed"}
_TARGETS = {"binary": "a yes-or-no outcome", "timed": "a time to event"}
# The kinds of outcome that can be rebalanced, or recalibrated by one map of their risks.
_TWO_CLASSES = ("binary",)


@final
class Key(NamedTuple):
    model: str
    condition: str = "none"
    recalibration: str | None = None
    tag: str | None = None  # `BASE`, `FIRST` or `HISTORY`, or the column of a given score

    @classmethod
    def parse(cls, text: str) -> "Key":
        form, _, column = text.partition("@")
        if column and form in (GIVEN, RECALIBRATED):
            return cls(form, tag=column)
        key = cls(*text.split("/", 2))
        model, _, tag = key.model.partition("@")
        return key._replace(model=model, tag=tag) if tag in (BASE, FIRST, HISTORY) else key

    def __str__(self) -> str:
        model = f"{self.model}@{self.tag}" if self.tag else self.model
        if self.recalibration:
            return f"{model}/{self.condition}/{self.recalibration}"
        return model if self.condition == "none" else f"{model}/{self.condition}"

    @property
    def is_score(self) -> bool:
        return bool(self.tag) and self.model in (GIVEN, RECALIBRATED)

    @property
    def fitted_as(self) -> "Key":
        """The key whose fit this one shares. SMOTE leaves equal classes, so weights add nothing."""
        return self._replace(condition="smote") if self.condition == "smote+weights" else self

    @property
    def reference(self) -> "Key":
        """For a projection, the key of its reference model. Any other is its own."""
        projects = MODELS[self.model].projects if self.model in MODELS else None
        return self._replace(model=projects or self.model)

    @property
    def raw(self) -> "Key":
        return self._replace(recalibration=None)

    @property
    def untagged(self) -> "Key":
        """For a base model, the key of the same model with the added columns."""
        return self._replace(tag=None)


def words_of(key: str) -> tuple[str, str, str]:
    """A key's model, condition and recalibration in words. What does not apply is empty."""
    parts = Key.parse(key.replace(UPDATED, ""))
    steps = [RECALIBRATIONS.get(parts.recalibration or ""), *["updated"] * key.count(UPDATED)]
    condition = "" if parts.condition == "none" else CONDITIONS.get(parts.condition, "")
    model = MODELS[parts.model].label if parts.model in MODELS else parts.model
    if parts.tag:
        model = parts.tag if parts.is_score else f"{model}, base"
        steps += [RECALIBRATED] * (parts.model == RECALIBRATED)
    return model, condition, ", ".join(filter(None, steps))


def label_of(key: str) -> str:
    return ", ".join(filter(None, words_of(key)))


def why_not_fitted(key: Key, kind: OutcomeKind) -> str | None:
    """Why a model, condition or recalibration cannot run on this kind of target, and what can."""
    if not (model := MODELS[key.model]).takes(kind):
        message = "{!r} is for {}, and this is {}. Use {!r} in {models}."
        return phrase(
            message, key.model, _TARGETS[str(model.only)], _TARGETS[kind], model.counterpart
        )
    if kind not in _TWO_CLASSES and key.condition != "none":
        return phrase(
            "The condition {!r} rebalances two classes, and a censored patient is in neither. "
            "Leave out {conditions}, and move {threshold} instead.",
            key.condition,
        )
    if kind not in _TWO_CLASSES and key.recalibration:
        return phrase(
            "The recalibration {!r} maps the risk at one horizon, so the risk could then fall with "
            "time. Leave out {recalibrate_unweighted}; {@validation} updates the baseline.",
            key.recalibration,
        )
    return None
