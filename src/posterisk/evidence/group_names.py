"""Sites and subgroups under the names that a dictionary gives their levels."""

from collections.abc import Mapping, Sequence

from posterisk.cohort.words import ColumnWords
from posterisk.evidence.groups import Group
from posterisk.evidence.performance import Performance


def with_named_groups(
    model: Performance, words: Mapping[str, ColumnWords], site: str | None
) -> Performance:
    """For sentences and figures. The results themselves keep the file's codes."""

    def named(column: str | None, groups: Sequence[Group]) -> tuple[Group, ...]:
        name_of = words.get(column or "", ColumnWords()).name_of
        return tuple(each.model_copy(update={"level": name_of(each.level)}) for each in groups)

    subgroups = {column: named(column, groups) for column, groups in model.subgroups.items()}
    return model.model_copy(update={"sites": named(site, model.sites), "subgroups": subgroups})
