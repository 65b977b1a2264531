"""The models of a report: each one's name and colour, and how they group into panels."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import final

from posterisk.core.wording import listed, when
from posterisk.evidence.performance import Performance
from posterisk.evidence.scores import FORMS
from posterisk.models.keys import GIVEN, Key, words_of
from posterisk.models.registry import MODELS
from posterisk.report.document import Cell
from posterisk.report.subject import label_of
from posterisk.study.results import Results

_BASE_COLOUR, _SCORE_COLOURS = "#666666", ("#882255", "#117733", "#999933", "#332288", "#44aa99")


@final
@dataclass(frozen=True)
class Entry:
    """How one model key is labelled and drawn."""

    key: str
    model: str
    condition: str  # in words; empty without rebalancing
    recalibration: str  # likewise
    colour: str
    dashes: int  # 0 for a solid line, and otherwise which pattern

    @property
    def variant(self) -> str:
        return ", ".join(filter(None, (self.condition, self.recalibration)))

    @property
    def fit(self) -> str:
        """The label of the raw output that this one comes from."""
        return ", ".join(filter(None, (self.model, self.condition)))

    @property
    def label(self) -> str:
        return ", ".join(filter(None, (self.model, self.variant)))

    @property
    def cell(self) -> Cell:
        return Cell(self.label, {"": self.label, "key": self.key}, colour=self.colour)


Scored = tuple[Entry, Performance]


@final
class Lineup:
    """The models that have results, in the plan's order. Iteration skips base models and scores."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._scores = [key for key, model in results.models.items() if model.ranks_only]

    def __getitem__(self, key: str) -> Entry:
        is_failed_score = key in self._results.failed and Key.parse(key).is_score
        if key in self._results.rivals or key in self._scores or is_failed_score:
            return self._rival(key)
        validation, update = self._results.validation, self._results.update
        name = validation.name if validation else None
        model = None if self._results.evaluation or name else MODELS.get(Key.parse(key).model)
        if model is not None:
            return Entry(key, *words_of(key), model.colour, dashes=int(not model.by_default))
        is_update = bool(update and key == update.key)
        name = name or (self._results.focus if is_update else key)
        looks = list({model.colour: model for model in MODELS.values()}.values())
        look = looks[list(self._results.models).index(key) % len(looks)]
        return Entry(
            key, name, "", when(is_update, "updated"), look.colour, dashes=int(not look.by_default)
        )

    def _rival(self, key: str) -> Entry:
        _, *steps = words_of(key)
        parts = Key.parse(key)
        if not parts.is_score:
            added = next(each.columns for each in self._results.contrasts if each.rival == key)
            without = listed((label_of(self._results, column) for column in added), most=2)
            model = f"{MODELS[parts.model].label} without {without}"
            return Entry(key, model, steps[0], steps[1], _BASE_COLOUR, dashes=1)
        keys = (*self._results.models, *self._results.failed)
        scores = [each for each in keys if each.startswith(f"{GIVEN}@")]
        place = scores.index(str(parts._replace(model=GIVEN)))
        forms = {
            name: form for each in self._results.contrasts for name, form in each.forms.items()
        }
        label, form = label_of(self._results, str(parts.tag)), FORMS[forms.get(key, "ranks")]
        return Entry(key, label, "", form, _SCORE_COLOURS[place % len(_SCORE_COLOURS)], dashes=1)

    def __iter__(self) -> Iterator[Scored]:
        rivals = self._results.rivals
        return (
            (self[key], each) for key, each in self._results.models.items() if key not in rivals
        )

    @property
    def focus(self) -> Scored:
        return self[self._results.focus], self._results.models[self._results.focus]

    @property
    def main(self) -> list[Scored]:
        return [each for each in self if self._results.is_main(each[0].key)]

    @property
    def columns(self) -> int:
        """The columns in a grid of panels, chosen so that a model's conditions share a row."""
        conditions = len({entry.condition for entry, _ in self})
        return 3 if conditions == 3 or (conditions == 1 and len(self.main) in (5, 6, 9)) else 4


def grouped(models: Iterable[Scored], by: Callable[[Entry], str]) -> dict[str, list[Scored]]:
    groups: dict[str, list[Scored]] = {}
    for scored in models:
        groups.setdefault(by(scored[0]), []).append(scored)
    return groups
