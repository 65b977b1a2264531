"""What the matching step shows of each of a model's columns: its state, choices and figures."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, final

from posterisk.api.matching import ColumnMatch, Matching
from posterisk.app.drafts.mapping import MatchAnswer, matched
from posterisk.app.workspace import Draft
from posterisk.cohort.mapping.rows import UNDECIDED
from posterisk.cohort.schema import Outcome, Schema
from posterisk.scoring.checks.profile import Profile
from posterisk.tables.cells import spell


class Box(NamedTuple):
    """A box plot's five points, as shares of an axis that both cohorts use."""

    low: float
    lower: float
    median: float
    upper: float
    high: float


@final
@dataclass(frozen=True)
class Comparison:
    match: ColumnMatch
    own: MatchAnswer | None  # what the user has said of it
    file_columns: tuple[str, ...]
    outcome: Outcome

    @property
    def name(self) -> str:
        return self.match.column.name

    @cached_property
    def shown(self) -> MatchAnswer:
        """What the controls hold: the user's answer, unless a proposal goes further."""
        match = self.match
        if self.own and (self.is_faulty or not match.doubts):
            return self.own
        return MatchAnswer.showing(match.row, match.role, self.name, self.file_columns)

    @property
    def is_faulty(self) -> bool:
        return bool(self.match.mistake or (self.own and self.own.unfinished))

    @property
    def is_open(self) -> bool:
        return self.is_faulty or bool(self.match.doubts)

    @property
    def is_absent(self) -> bool:
        return len(self.misreadings) < len(self.match.doubts)

    @property
    def misreadings(self) -> list[str]:
        """The doubts about its values. Only that of an absent column has no other way out."""
        return [each.message for each in self.match.doubts if each.code or each.otherwise]

    @property
    def is_proposed(self) -> bool:
        """Whether the controls hold something that is not in use, and that can be accepted."""
        in_use = self.own or MatchAnswer.showing(
            MatchAnswer().row, self.match.role, self.name, self.file_columns
        )
        return bool(self.match.doubts and self.shown.source) and self.shown != in_use

    @property
    def questions(self) -> str:
        """A proposal's questions, without its instructions for editing a mapping file."""
        sentences = re.split(r"(?<=\S[.?])\s+", self.match.check or "")
        return " ".join(s for s in sentences if s.endswith("?") or s.startswith("It may be"))

    @property
    def confirmable(self) -> list[str]:
        """The entries of `confirm` that would settle it, if any would."""
        doubts = self.match.doubts
        return [f"{each.code}={each.column}" for each in doubts if all(d.code for d in doubts)]

    @cached_property
    def choices(self) -> dict[str, str]:
        """The model's values, each in words. A measurement has none."""
        column, development = self.match.column, self.match.development
        codes = development.spread.codes if development and development.spread else ()
        levels = column.levels or tuple(map(spell, codes))
        names = {level: column.words.name_of(level) for level in levels}
        words = {x: x if name == x else f"{x} ({name})" for x, name in names.items()}
        if self.match.role != "outcome":
            return words
        outcome, frame = self.outcome, self.outcome.follow_up
        meanings = dict.fromkeys(frame.competing if frame else (), "a competing event")
        meanings[outcome.event] = "the event"
        rest = "censored" if frame else "no event"
        return {level: f"{text}: {meanings.get(level, rest)}" for level, text in words.items()}

    def target_of(self, text: str) -> str | None:
        """The model's value that is chosen for one of the file's, if any is."""
        if self.shown is self.own and self.shown.levels.get(text) == UNDECIDED:
            return UNDECIDED
        return self.match.values[text].target

    def shares(self, profile: Profile) -> dict[str, float]:
        """Each value's share of the filled cells, for a category or a number with two codes."""
        if profile.shares:
            return dict(zip(self.choices.values(), profile.shares, strict=True))
        if not (profile.spread and profile.spread.codes):
            return {}
        low, high = profile.spread.codes
        share = (profile.spread.mean - low) / (high - low)
        shares = {spell(low): 1 - share, spell(high): share}
        return {self.choices.get(code, code): each for code, each in shares.items()}

    def box(self, profile: Profile) -> Box:
        assert profile.spread is not None
        spreads = [p.spread for p in (self.match.development, self.match.here) if p and p.spread]
        start, end = min(each.low for each in spreads), max(each.high for each in spreads)
        points = (profile.spread.low, *profile.spread.quartiles, profile.spread.high)
        return Box(*(min(max((x - start) / (end - start or 1), 0), 1) for x in points))


def comparisons(matching: Matching, draft: Draft, schema: Schema) -> tuple[Comparison, ...]:
    own, columns = matched(draft.answers), tuple(matching.file_columns)
    return tuple(
        Comparison(each, own.get(each.column.name), columns, schema.outcome)
        for each in matching.matches
    )
