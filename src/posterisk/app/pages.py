"""What every route shares: the app's parts, its addresses, and its templates."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, final
from urllib.parse import quote, urlencode

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment

from posterisk.api.preview import ColumnPreview
from posterisk.app import uploads
from posterisk.app.drafts import mapping
from posterisk.app.drafts.description import as_text
from posterisk.app.drafts.review import Cache
from posterisk.app.finished import title_of
from posterisk.app.model_names import with_model_labels
from posterisk.app.projects import Projects
from posterisk.app.wording import (
    is_for_a_validation,
    marked,
    offers_by_column,
    value_in_words,
    with_offers,
)
from posterisk.app.workspace import Entry, Workspace
from posterisk.core import numbers
from posterisk.core.phrases import Face
from posterisk.core.templates import templates_of
from posterisk.core.wording import counted, duration
from posterisk.evidence.verdicts.steps import Step


@final
@dataclass(frozen=True)
class AppContext:
    workspace: Workspace
    token: str
    as_flag: Face
    cache: Cache = field(default_factory=Cache)

    def url(self, *parts: str | Entry, **query: str) -> str:
        """Build a URL with the token. An `Entry` among the parts gives that entry's path."""
        names = (f"studies/{quote(p.name, '')}" if isinstance(p, Entry) else p for p in parts)
        return f"/{'/'.join(names)}?{urlencode({'token': self.token, **query})}"

    def redirect(self, *parts: str | Entry, to: str | None = None) -> RedirectResponse:
        return RedirectResponse(self.url(*parts) + (f"#{to}" if to else ""), 303)

    def page(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        return HTMLResponse(self._templates.get_template(template).render(values), status)

    @cached_property
    def _templates(self) -> Environment:
        environment = templates_of("posterisk.app")
        environment.globals |= {
            "url": self.url,
            "folder": self.workspace.root,
            "uploads": uploads,
            "with_offers": with_offers,
            "is_for_a_validation": is_for_a_validation,
            "offers_by_column": offers_by_column,
            "marked": marked,
            "controls": mapping,
            "counted": counted,
            "zip": zip,
            "duration": duration,
            "column_names": _column_names,
            "title_of": title_of,
        }
        environment.filters |= {
            "as_text": as_text,
            "with_model_labels": with_model_labels,
            "in_words": lambda value, key: value_in_words(key, value),
            "open_after": _open_after,
            "percent": numbers.percent,
            "level": numbers.level,
            "significant": numbers.significant,
            "whole": numbers.whole,
            "moment": lambda when: time.strftime("%d %b %Y, %H:%M", time.localtime(when)),
        }
        return environment


def _column_names(columns: Iterable[ColumnPreview | str]) -> dict[str, str]:
    """List columns as a field's choices, each with any label that its file gives."""
    names: dict[str, str] = {}
    for each in columns:
        name, label = (each, None) if isinstance(each, str) else (each.name, each.label)
        names.setdefault(name, f"{name} ({label})" if label and label != name else name)
    return names


def _open_after(steps: Iterable[Step], is_validated: bool) -> list[Step]:
    """A study's things to do, without the advice to validate it once that has been done."""
    return [s for s in steps if not (is_validated and s.findings[0].code == "not-validated")]


def _context(request: Request) -> AppContext:
    context: AppContext = request.app.state.context
    if not (context.workspace.own / "app.lock").exists():
        message = "has been moved or removed. Put it back, or start the app again where it now is."
        raise HTTPException(409, f"The folder {context.workspace.root} {message}")
    return context


TheContext = Annotated[AppContext, Depends(_context)]


def _entry(name: str, context: TheContext) -> Entry:
    entry = context.workspace.entries.get(name)
    if entry is None:
        raise HTTPException(404, "There is no such study. It may have been deleted.")
    return entry


def _projects(context: TheContext) -> Projects:
    return Projects(context.workspace)


TheEntry = Annotated[Entry, Depends(_entry)]
TheProjects = Annotated[Projects, Depends(_projects)]
