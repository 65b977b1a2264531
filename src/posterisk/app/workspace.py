"""The app's folder. Results are ordinary output folders in it, and all else is under `.app`."""

import os
import re
import shutil
import unicodedata
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, final
from uuid import uuid4

from pydantic import AfterValidator, ValidationError

from posterisk.core.files import PATIENCE, remove, retried, write_atomically
from posterisk.core.migrations import migrated_answers
from posterisk.core.records import Record

Task = Literal["study", "validate", "score"]
Answers = dict[str, Any]  # a plan's keys, and the page's own
Kept = TypeVar("Kept", bound=Record)

RESULTS, SCORES, WORKBOOK, MAPPING = "results.json", "scores.csv", "scores.xlsx", "mapping.csv"
EQUATION = "equation"  # the key of a typed equation among the answers
EQUATION_FILE = Path("Published equation.toml")  # reports call its model by this stem
BOOKKEEPING, _MARK, _NAME = ".posterisk", "mark.txt", "name.txt"
_MAX_TITLE_LENGTH = 200
_MAX_STEM_LENGTH = 40  # letters, which stays within any file system's limit in bytes
_WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")
_UNDECODED = re.compile(r"[\udc80-\udcff]")  # bytes of a name that no page or address can hold


@final
class Draft(Record):
    task: Task = "study"
    file: str | None = None
    answers: Annotated[Answers, AfterValidator(migrated_answers)] = {}
    changed: str | None = None  # the field that was changed last
    source: str | None = None  # the title of the study whose model it uses
    model_from: str | None = None  # the name of that study's entry
    copied_from: str | None = None  # the name of the entry of which it is a changed copy
    run: int = 1  # its number among those copies

    @property
    def has_equation(self) -> bool:
        return EQUATION in self.answers


@final
@dataclass(frozen=True)
class Entry:
    """A study, a validation or a scoring, at any point from its first question to its results."""

    workspace: "Workspace"
    name: str

    @cached_property
    def out(self) -> Path:
        """The folder of results. If it has been renamed by hand, it is found by its mark."""
        usual, mark = self.workspace.root / self.name, _text(self.own / _MARK)
        if mark is None or (found := _text(usual / BOOKKEEPING / _MARK)) == mark:
            return usual
        marks = sorted(self.workspace.root.glob(f"*/{BOOKKEEPING}/{_MARK}"))
        renamed = (p.parents[1] for p in marks if self.workspace.holds(p) and _text(p) == mark)
        # Another entry's folder may have been given this one's name.
        return next(renamed, usual.with_name(f"{self.name}-{mark[:6]}") if found else usual)

    @property
    def mark(self) -> str | None:
        """The random text that pairs a folder of results, or a copy of it, with its answers."""
        return _text(self.out / BOOKKEEPING / _MARK)

    def set_mark(self) -> None:
        mark = self.mark or uuid4().hex
        (self.out / BOOKKEEPING).mkdir(parents=True, exist_ok=True)
        for folder in (self.out / BOOKKEEPING, self.own):
            write_atomically(folder / _MARK, mark.encode())

    @property
    def given_name(self) -> str | None:
        """What the user has renamed it to."""
        path = self.result(f"{BOOKKEEPING}/{_NAME}")
        return _text(path) if path else None

    def rename(self, title: str) -> None:
        """An empty title brings back the usual one."""
        (self.out / BOOKKEEPING).mkdir(exist_ok=True)
        write_atomically(self.out / BOOKKEEPING / _NAME, title[:_MAX_TITLE_LENGTH].encode())

    @property
    def own(self) -> Path:
        """The entry's private folder. It is apart from the results, which may be shared."""
        return self.workspace.own / "entries" / self.name

    @property
    def draft(self) -> Draft | None:
        """The saved draft, or None for a folder that a command filled."""
        return read_record(Draft, self.own / "draft.json")

    def save(self, draft: Draft) -> None:
        write_record(draft, self.own / "draft.json")

    def data(self, file: str) -> Path:
        return self.own / "data" / file

    @property
    def file(self) -> Path | None:
        """The app's copy of the patients, if it has one."""
        draft = self.draft
        path = self.data(draft.file) if draft and draft.file else None
        return path if path and path.exists() else None

    @property
    def model(self) -> Path | None:
        """The model that it made: a study's own, or a validation's updated one."""
        return self.result("model.posterisk") or self.result("updated.posterisk")

    @property
    def given_model(self) -> Path:
        """The model to score with or validate: a typed one, or a copy that outlives its study."""
        equation = self.own / EQUATION_FILE
        return equation if equation.exists() else self.own / "model.posterisk"

    @property
    def mapping(self) -> Path:
        """The mapping that the last run used, for the command that repeats it."""
        return self.own / MAPPING

    def result(self, name: str) -> Path | None:
        path = self.out / name
        return path if self.workspace.holds(path) else None

    @property
    def has_results(self) -> bool:
        return bool(self.result(RESULTS) or self.result(SCORES))

    @property
    def modified(self) -> float:
        try:
            return (self.result(RESULTS) or self.result(SCORES) or self.own).stat().st_mtime
        except FileNotFoundError:  # another tab has just deleted it
            return 0

    def delete(self) -> None:
        """Delete the entry. The files that list it go last, so a failure can be retried."""
        for folder, last in ((self.out, (RESULTS, BOOKKEEPING)), (self.own, ("draft.json",))):
            inside = () if folder.is_symlink() else folder.glob("*")
            for path in (*(each for each in inside if each.name not in last), folder):
                discard(path)


@final
@dataclass(frozen=True)
class Workspace:
    root: Path  # a resolved path, with no symbolic link in it

    @property
    def own(self) -> Path:
        return self.root / ".app"

    def holds(self, path: Path) -> bool:
        """Whether this is a file inside the folder, even after following links."""
        return path.resolve().is_relative_to(self.root) and path.is_file()

    @property
    def begun(self) -> dict[str, Entry]:
        """The entries that were created in the app."""
        names = (path.parent.name for path in self.own.glob("entries/*/draft.json"))
        return {name: Entry(self, name) for name in names}

    @property
    def entries(self) -> dict[str, Entry]:
        """All entries. Their names come from the disk, so no URL can reach another path."""
        begun = self.begun
        taken = {entry.out for entry in begun.values()}
        filled = [
            path.parent
            for path in self.root.glob(f"*/{RESULTS}")
            if self.holds(path) and not path.parent.is_symlink() and path.parent not in taken
            if (path.parent / BOOKKEEPING).is_dir() and not _UNDECODED.search(path.parent.name)
        ]
        return {folder.name: Entry(self, folder.name) for folder in filled} | begun

    def begin(self, about: str, draft: Draft) -> Entry:
        """A new entry, named by today's date and a few words."""
        words = "-".join(_only_letters(about.lower(), " ").split())[:_MAX_STEM_LENGTH].strip("-")
        stem = f"{date.today()}-{words or 'study'}"
        for number in count(1):
            entry = Entry(self, stem if number == 1 else f"{stem}-{number}")
            if not (os.path.lexists(entry.out) or entry.own.exists()):
                break
        entry.data("").mkdir(parents=True)
        entry.save(draft)
        return entry


def read_record(kind: type[Kept], path: Path) -> Kept | None:
    """Read a record. Return None if it is absent or damaged, as after a power cut."""
    try:
        return kind.model_validate_json(retried(path.read_bytes))
    except (FileNotFoundError, ValidationError):
        return None


def discard(path: Path) -> None:
    """Remove a file, a link or a whole folder."""
    if path.is_dir() and not path.is_symlink():
        retried(partial(shutil.rmtree, path))
    else:
        remove(path)


def _text(path: Path) -> str | None:
    try:
        return retried(path.read_bytes).decode(errors="replace") or None
    except (FileNotFoundError, NotADirectoryError):
        return None


def write_record(record: Record, path: Path, seconds: float = PATIENCE) -> None:
    text = record.model_dump_json(indent=1, round_trip=True)
    write_atomically(path, text.encode(), seconds)


def safe_name(name: str) -> str:
    r"""Make a file name safe on any system. The extension is kept, since it may show the format.

    >>> [safe_name(n) for n in ("../../.bashrc", r"C:\data\Año 1 (final).sav", "nul.csv", "..")]
    ['bashrc', 'Año 1 (final).sav', '_nul.csv', 'cohort']
    """
    last = re.split(r"[/\\]", unicodedata.normalize("NFC", name))[-1]
    plain = Path(_only_letters(last, "_", also=" .,()+-").strip(" .-") or "cohort")
    short = plain.stem[:_MAX_STEM_LENGTH] + plain.suffix[:12]
    return f"_{short}" if _WINDOWS_DEVICE.match(short) else short


def _only_letters(text: str, instead: str, also: str = "") -> str:
    """Replace all but letters, digits and combining marks, which are vowels in Hindi and Thai."""
    return "".join(c if unicodedata.category(c)[0] in "LMN" or c in also else instead for c in text)
