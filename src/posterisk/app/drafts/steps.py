"""The steps of each kind of draft, and which of them holds a field."""

from posterisk.app.drafts.fields import FIELDS
from posterisk.app.workspace import EQUATION, Draft, Task

_PAGES: dict[Task, dict[str, str]] = {
    "study": {"data": "Data", "question": "Question", "predictors": "Predictors", "run": "Run"},
    "validate": {"data": "Data", "match": "Match", "question": "Question", "run": "Run"},
    "score": {"match": "Match", "run": "Score"},
}
# An equation names no outcome, so that is asked for before the file is matched.
_FOR_AN_EQUATION = {
    EQUATION: "Equation", "data": "Data", "question": "Question", "match": "Match", "run": "Run",
}  # fmt: skip


def pages_of(draft: Draft) -> dict[str, str]:
    return _FOR_AN_EQUATION if draft.has_equation else _PAGES[draft.task]


def page_for_file(draft: Draft) -> str:
    """The page that takes the file. A scoring skips its matching unless the file needs it."""
    return "run" if draft.task == "score" else "data"


def first_page(draft: Draft) -> str:
    return EQUATION if draft.has_equation else page_for_file(draft)


def page_of(field: str | None, draft: Draft) -> str:
    if field and field.startswith(f"{EQUATION}:"):
        return EQUATION
    page = FIELDS[field].page if field and field in FIELDS else "data"
    return page if page in pages_of(draft) else "run"
