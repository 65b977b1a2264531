"""How entries belong together: a study with its reruns, their validations and their scorings."""

import filecmp
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from hashlib import sha256
from math import inf
from pathlib import Path
from typing import NamedTuple, final

from posterisk.app.drafts.description import Difference, differences
from posterisk.app.drafts.recovery import draft_of
from posterisk.app.finished import Summary, summary_of, title_of
from posterisk.app.running.runs import Run, State
from posterisk.app.workspace import Entry, Workspace
from posterisk.evidence.verdicts.conclusion import Conclusion

_WORST_FIRST = ("bad", "doubt", "good")


class Verdict(NamedTuple):
    """What a finished validation concluded of a model."""

    validation: Entry
    conclusion: Conclusion


class Member(NamedTuple):
    """An entry as a list shows it."""

    entry: Entry
    depth: int
    title: str
    state: State
    summary: Summary
    differences: list[Difference]  # from the entry that it is a copy of
    verdict: Verdict | None  # the worst, if its model has been validated


@final
class Projects:
    """The links between a folder's entries, as they stand at one moment."""

    def __init__(self, workspace: Workspace) -> None:
        self._entries = workspace.entries
        self._drafts = {name: entry.draft for name, entry in self._entries.items()}

    def original(self, entry: Entry) -> Entry | None:
        """The entry that this is a copy of, whether the app or the user made the copy."""
        draft = self._drafts.get(entry.name)
        if draft is None:
            return self._marked.get(entry.mark or "")
        return self._entries.get(draft.copied_from or "")

    def maker(self, entry: Entry) -> Entry | None:
        """The entry whose model this one scores with or validates."""
        draft = self._drafts.get(entry.name)
        if draft is None or draft.task == "study":
            return None
        if draft.model_from in self._entries:
            return self._entries[draft.model_from]
        makers = (each for each in self._oldest_first if self._uses_model_of(entry, each))
        return next((each for each in makers if each != entry), None)

    def runs(self, entry: Entry) -> list[Entry]:
        """The entry and all that share a first original with it, oldest first."""
        first = _last(entry, self.original)
        return [each for each in self._oldest_first if _last(each, self.original) == first]

    def made_from(self, entry: Entry) -> list[Entry]:
        """Its copies and the uses of its model, then theirs, and so on."""
        found = [entry]
        for source in found:
            found += [
                each
                for each in self._oldest_first
                if each not in found and source in (self.original(each), self.maker(each))
            ]
        return found[1:]

    def verdicts(self, entry: Entry) -> list[Verdict]:
        """Those on this very model in patients who were new to it, the worst first."""
        found = []
        for each in self._oldest_first:
            draft = self._drafts[each.name]
            if draft and draft.task == "validate" and self._uses_model_of(each, entry):
                summary = summary_of(each)
                if summary.conclusion and summary.is_external:
                    found.append(Verdict(each, summary.conclusion))
        return sorted(found, key=lambda verdict: _WORST_FIRST.index(verdict.conclusion.tone))

    def failure(self, entry: Entry | None) -> Verdict | None:
        """A verdict that the entry's model is not fit to use."""
        worst = self.verdicts(entry)[:1] if entry else []
        return next((each for each in worst if each.conclusion.tone == "bad"), None)

    def failure_of_any_run(self, entry: Entry) -> Verdict | None:
        return next(filter(None, map(self.failure, self.runs(entry))), None)

    def differences(self, entry: Entry, other: Entry | None) -> list[Difference]:
        """What was changed in going from the other entry to this one."""
        if self._drafts.get(entry.name) is None and self.original(entry) == other:
            return []  # it is a copy of the other's folder
        before, after = other and draft_of(other), draft_of(entry)
        if not (other and before and after):
            return []
        found = differences(before, after)
        if before.file and after.file and not has_same_file(entry, other):
            again = "another file of that name" if before.file == after.file else after.file
            found.insert(0, Difference("File", before.file, again))
        return found

    def members(self, entries: Iterable[Entry]) -> list[Member]:
        return [self._member(each, 0) for each in entries]

    def project(self, entry: Entry) -> list[Member]:
        """All of the entry's project, with each member after the one that it belongs under."""
        return [*self._under(_last(entry, self._parent), ())]

    def all(self) -> list[list[Member]]:
        """Every project, starting with the one that was changed last."""
        roots = dict.fromkeys(_last(each, self._parent) for each in reversed(self._oldest_first))
        return [[*self._under(root, ())] for root in roots]

    def unlink(self, entry: Entry) -> None:
        """Remove the links to a deleted entry, whose name may be used again.

        Its copies stay together, as copies of its own original or else of the oldest of them.
        """
        gone = self._drafts[entry.name]
        heir = gone and gone.copied_from
        for each in sorted(entry.workspace.begun.values(), key=lambda each: each.modified):
            if (draft := each.draft) is None:
                continue
            if draft.model_from == entry.name:
                each.save(draft := draft.model_copy(update={"model_from": None}))
            if draft.copied_from == entry.name:
                each.save(draft.model_copy(update={"copied_from": heir}))
                heir = heir or each.name

    @cached_property
    def _marked(self) -> dict[str, Entry]:
        begun = (each for name, each in self._entries.items() if self._drafts[name])
        return {mark: each for each in begun if (mark := each.mark)}

    @cached_property
    def _models(self) -> dict[Entry, tuple[bytes | None, bytes | None]]:
        """The digests of the model that each entry made, and of the one that it was given."""
        entries = self._entries.values()
        return {each: (_digest(each.model), _digest(each.given_model)) for each in entries}

    def _uses_model_of(self, user: Entry, maker: Entry) -> bool:
        made = self._models[maker][0]
        return made is not None and made == self._models[user][1]

    @cached_property
    def _oldest_first(self) -> list[Entry]:
        return sorted(self._entries.values(), key=lambda entry: entry.modified)

    @cached_property
    def _parents(self) -> dict[Entry, Entry]:
        links = {
            each: self.maker(each) or _last(each, self.original) for each in self._oldest_first
        }
        return {each: parent for each, parent in links.items() if parent != each}

    def _parent(self, entry: Entry) -> Entry | None:
        return self._parents.get(entry)

    def _place(self, child: Entry) -> float:
        """The uses of a model come first, then reruns in order, and then copies made by hand."""
        draft = self._drafts[child.name]
        return inf if draft is None else 0 if self.maker(child) else draft.run

    def _under(self, entry: Entry, above: tuple[Entry, ...]) -> Iterator[Member]:
        yield self._member(entry, len(above))
        children = [each for each, parent in self._parents.items() if parent == entry]
        for child in sorted(children, key=self._place):
            if child not in above:
                yield from self._under(child, (*above, entry))

    def _member(self, entry: Entry, depth: int) -> Member:
        summary = summary_of(entry)
        verdicts = self.verdicts(entry) if summary.command != "validate" else []
        changes = self.differences(entry, self.original(entry))
        state, worst = Run(entry).state, next(iter(verdicts), None)
        return Member(entry, depth, title_of(entry), state, summary, changes, worst)


def has_same_file(entry: Entry, other: Entry) -> bool:
    ours, theirs = entry.file, other.file
    return bool(ours and theirs and filecmp.cmp(ours, theirs))


def _last(entry: Entry, link: Callable[[Entry], Entry | None]) -> Entry:
    """Follow a link to its end. Folders that were changed by hand may lead in a circle."""
    seen = [entry]
    while (following := link(seen[-1])) and following not in seen:
        seen.append(following)
    return seen[-1]


def _digest(path: Path | None) -> bytes | None:
    with suppress(FileNotFoundError):
        return _digest_at(path, path.stat().st_mtime_ns) if path else None
    return None


@lru_cache(maxsize=1024)
def _digest_at(path: Path, version: int) -> bytes:
    return sha256(path.read_bytes()).digest()
