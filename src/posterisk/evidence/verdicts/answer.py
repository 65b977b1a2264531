"""A question about the main model, answered in plain words."""

from typing import Annotated, Literal, NamedTuple, Self, final

from pydantic import Field

from posterisk.core.counts import WHY_HIDDEN, Reveals, is_small
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Record

Tone = Literal["good", "doubt", "bad", "none"]


@final
class Answer(Record):
    question: str
    answer: str
    status: Status  # that of its finding
    tone: Tone
    detail: str
    reveals: Reveals = ()
    sites: tuple[str, ...] = ()  # those at which it fails, by their names
    groups: tuple[str, ...] = ()  # the subgroups in which it fails, such as "sex = female"
    # The key of the baseline, or of the score's form, that fared best against the model.
    rival: str | None = None
    # The detail without its small counts, if the answer does not depend on them.
    safe_detail: Annotated[str | None, Field(exclude=True)] = None

    def suppressed(self) -> Self:
        if self.safe_detail and is_small(*self.reveals):
            return self.model_copy(update={"detail": self.safe_detail, "reveals": ()})
        hidden = {"answer": "Not shown", "tone": "none", "detail": WHY_HIDDEN, "reveals": ()}
        return self.model_copy(update={**hidden, "sites": ()}) if is_small(*self.reveals) else self


class Judgement(NamedTuple):
    """A finding, with the question and answer that the report's summary shows for it."""

    finding: Finding
    question: str
    answer: str
    tone: Tone
    detail: str
    reveals: tuple[int, ...] = ()
    sites: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    rival: str | None = None
    safe_detail: str | None = None

    def answered(self) -> Answer:
        words = {name: x for name, x in self._asdict().items() if name != "finding"}
        return Answer(status=self.finding.status, **words)
