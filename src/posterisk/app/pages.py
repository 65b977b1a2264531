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
from posterisk.app.drafts.review import Memory
from posterisk.app.wording import in_page_words, is_for_a_validation, one_by_one
from posterisk.app.workspace import Entry, Workspace
from posterisk.core import numbers
from posterisk.core.phrases import Face
from posterisk.core.templates import templates_of
from posterisk.core.wording import counted, duration


@final
@dataclass(frozen=True)
class Site:
    workspace: Workspace
    token: str
    as_flag: Face
    memory: Memory = field(default_factory=Memory)

    def url(self, *parts: str | Entry, **query: str) -> str:
        """An entry stands for its own address."""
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
            "in_page_words": in_page_words,
            "is_for_a_validation": is_for_a_validation,
            "one_by_one": one_by_one,
            "counted": counted,
            "duration": duration,
            "column_names": _column_names,
        }
        environment.filters |= {
            "percent": numbers.percent,
            "level": numbers.level,
            "significant": numbers.significant,
            "whole": numbers.whole,
            "moment": lambda when: time.strftime("%d %b %Y, %H:%M", time.localtime(when)),
        }
        return environment


def _column_names(columns: Iterable[ColumnPreview | str]) -> dict[str, str]:
    """As the choices of a field, each with any label that its file gives."""
    names: dict[str, str] = {}
    for each in columns:
        name, label = (each, None) if isinstance(each, str) else (each.name, each.label)
        names.setdefault(name, f"{name} ({label})" if label and label != name else name)
    return names


def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    if not (site.workspace.own / "app.lock").exists():
        said = "has been moved or removed. Put it back, or start the app again where it now is."
        raise HTTPException(409, f"The folder {site.workspace.root} {said}")
    return site


TheSite = Annotated[Site, Depends(_site)]


def _entry(name: str, site: TheSite) -> Entry:
    if (entry := site.workspace.entries.get(name)) is None:
        raise HTTPException(404, "There is no such study. It may have been deleted.")
    return entry


TheEntry = Annotated[Entry, Depends(_entry)]
