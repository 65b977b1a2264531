"""The name of a result: `model`, `model/condition` or `model/condition/recalibration`."""

from typing import Literal, NamedTuple, final

Condition = Literal["none", "weights", "smote", "smote+weights"]
Recalibration = Literal["platt", "isotonic", "offset"]


@final
class Key(NamedTuple):
    model: str
    condition: str = "none"
    recalibration: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Key":
        return cls(*text.split("/", 2))

    def __str__(self) -> str:
        if self.recalibration:
            return f"{self.model}/{self.condition}/{self.recalibration}"
        return self.model if self.condition == "none" else f"{self.model}/{self.condition}"

    @property
    def fitted_as(self) -> "Key":
        """The key whose fit this one shares. SMOTE leaves equal classes, so weights add nothing."""
        return self._replace(condition="smote") if self.condition == "smote+weights" else self

    @property
    def raw(self) -> "Key":
        return Key(self.model, self.condition)
