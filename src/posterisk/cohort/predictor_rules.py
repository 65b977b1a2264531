"""Which columns are predictors, given their roles and what is derived from them."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, final

from posterisk.cohort.visits import ELAPSED

if TYPE_CHECKING:
    from posterisk.cohort.options import CohortOptions


@final
class PredictorRules:
    """Answers for one set of options. A column's sources are all that it is derived from."""

    def __init__(self, options: "CohortOptions") -> None:
        self._options = options
        self._sources: dict[str, set[str]] = {}
        for name, expression in options.derive.items():
            self._sources[name] = {*expression.columns, *self.sources_of(expression.columns)}

    def sources_of(self, names: Iterable[str]) -> set[str]:
        return {source for name in names for source in self._sources.get(name, ())}

    def derived_from(self, columns: Iterable[str]) -> list[str]:
        """The derived columns that read any of these."""
        wanted = set(columns)
        return [name for name, sources in self._sources.items() if sources & wanted]

    def predicts(self, name: str) -> bool:
        return self._is_chosen(name) or (name in self._beside_markers and self._is_free(name))

    def _is_free(self, name: str) -> bool:
        options = self._options
        return name not in (*options.drop, *options.compare, *options.roles)

    def _is_chosen(self, name: str) -> bool:
        options = self._options
        times = (options.start, ELAPSED) if options.start else ()
        if name in (*options.chosen, *times):
            return self._is_free(name)
        return self._is_free(name) and not (
            options.predictor or name in self.replaced or name in self.auxiliary
        )

    @cached_property
    def withheld(self) -> set[str]:
        """The sources of the outcome, the time and the other roles. They may hold the answer."""
        return self.sources_of(self._options.roles)

    @cached_property
    def replaced(self) -> set[str]:
        return self.sources_of(name for name in self._sources if name not in self.auxiliary)

    @cached_property
    def auxiliary(self) -> set[str]:
        """The derived columns that only serve as a rival or to group rows. Their sources remain."""
        options = self._options
        named = {*options.chosen, *options.numeric, *options.roles}
        serving = {*options.subgroup, *options.subgroup_cuts, *self.sources_of(options.compare)}
        found = set(options.compare)
        for name, expression in options.derive.items():
            if expression.makes_groups:
                is_auxiliary = name in serving or name in options.where
            else:  # dates cannot be predictors, so an age that comes from them has to stay one
                is_auxiliary = name in serving and expression.dates != set(expression.columns)
            if is_auxiliary and name not in named:
                found.add(name)
        return found

    @cached_property
    def markers(self) -> set[str]:
        """The added predictors, and the source of any that transforms one column, such as a log."""
        options, found = self._options, set(self._options.added)
        for name, expression in reversed(options.derive.items()):
            if name in found and len(expression.columns) == 1:
                found |= {*expression.columns} - {*options.predictor}
        return found

    @cached_property
    def _beside_markers(self) -> set[str]:
        """The columns that are combined with an added marker, which must not get their credit."""
        carriers = self.derived_from(self.markers)
        chosen = set(filter(self._is_chosen, carriers))
        used = (chosen | self.sources_of(chosen)).intersection(carriers)
        expressions = (self._options.derive[name] for name in used)
        combined = {name for each in expressions for name in {*each.columns} - each.dates}
        return combined - self.markers - set(carriers) - self.withheld
