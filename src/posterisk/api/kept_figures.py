"""A rerun draws only the figures whose numbers have changed, and takes the rest from its folder."""

import io
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Self, final

import matplotlib
import PIL
from pydantic import BaseModel

from posterisk.report.charts.export import Picture
from posterisk.report.document import Chart
from posterisk.report.publish import Drawing, figure_files
from posterisk.study.running.fit_names import name_of_software
from posterisk.study.running.store import Store

_NAME = "figures"


@final
@dataclass(frozen=True)
class _Drawn:
    """What a figure's two files were drawn from, and how to tell that they are unchanged."""

    recipe: str
    checksum: str
    width: float
    height: float

    @classmethod
    def of(cls, recipe: str, picture: Picture) -> Self:
        checksum = sha256(picture.svg + picture.png).hexdigest()
        return cls(recipe, checksum, picture.width, picture.height)


@final
@dataclass(frozen=True)
class _Index:
    figures: dict[str, _Drawn]


@final
@dataclass(frozen=True)
class KeptFigures:
    """A `Drawing` that passes on only the charts that the folder does not hold already."""

    drawing: Drawing
    folder: Path
    store: Store

    def __call__(self, draw: Callable[[Chart], Picture], charts: Sequence[Chart]) -> list[Picture]:
        earlier = (self.store.read(_NAME, _Index) or _Index({})).figures
        shared = name_of_software(), matplotlib.__version__, PIL.__version__, draw
        recipes = {chart.name: _recipe(*shared, chart.title, chart.draw) for chart in charts}
        pictures = {
            name: picture
            for name, drawn in earlier.items()
            if recipes.get(name) == drawn.recipe and (picture := self._read(name, drawn))
        }
        new = [chart for chart in charts if chart.name not in pictures]
        pictures |= zip((chart.name for chart in new), self.drawing(draw, new), strict=True)
        index = {
            name: _Drawn.of(recipe, pictures[name])
            for name, recipe in recipes.items()
            if recipe and not pictures[name].note  # the font that it lacks may yet be installed
        }
        self.store.write(_NAME, _Index(index))
        return [pictures[chart.name] for chart in charts]

    def _read(self, name: str, drawn: _Drawn) -> Picture | None:
        try:
            svg, png = ((self.folder / path).read_bytes() for path in figure_files(name))
        except OSError:
            return None
        picture = Picture(svg, png, drawn.width, drawn.height, None)
        return picture if _Drawn.of(drawn.recipe, picture) == drawn else None


@final
class _ByContent(pickle.Pickler):
    """Equal contents give equal bytes in any process. They are hashed, and never loaded."""

    def reducer_override(self, part: Any) -> Any:
        if not isinstance(part, BaseModel):
            return NotImplemented
        # The order of this set differs between processes.
        return type(part), (), part.__getstate__() | {"__pydantic_fields_set__": None}


def _recipe(*parts: object) -> str | None:
    """A hash of the functions that draw a chart and of all their arguments, if they have one."""
    content = io.BytesIO()
    pickler = _ByContent(content)
    pickler.fast = True  # or the bytes would depend on which equal parts are one object
    try:
        pickler.dump(parts)
    except (pickle.PicklingError, AttributeError, TypeError):  # as for a function without a name
        return None
    return sha256(content.getbuffer()).hexdigest()
