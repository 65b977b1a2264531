"""Blocks onto the page, with Word's own captions, cross-references and numbered references."""

import io
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple, final
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from docx.oxml import parse_xml
from docx.shared import Inches
from docx.text.paragraph import Paragraph as WordParagraph

from posterisk.core.wording import when
from posterisk.report.charts.export import Picture
from posterisk.report.document import Chart, ReportTable
from posterisk.report.manuscript.blocks import (
    Block,
    Cite,
    Heading,
    Lead,
    Paragraph,
    Piece,
    Prompt,
    Reported,
    See,
    is_visible,
)
from posterisk.report.manuscript.outline import Manuscript
from posterisk.report.manuscript.references import sources
from posterisk.report.word.runs import append, bookmarked, field, run, writable
from posterisk.report.word.styles import FIGURE_HEIGHT, TEXT_WIDTH, blank_document
from posterisk.report.word.tables import table_markup


class _Label(NamedTuple):
    kind: str
    series: str  # "S" in the supplement
    number: int
    bookmark: int

    def __str__(self) -> str:
        return f"{self.kind} {self.series}{self.number}"


def word_file(manuscript: Manuscript, pictures: Mapping[str, Picture]) -> bytes:
    writer = _Writer(dict(_labels(manuscript)), pictures)
    for block in manuscript.paper:
        writer.write(block)
    writer.write_references()
    for block in manuscript.supplement:
        writer.write(block)
    saved = io.BytesIO()
    writer.document.save(saved)
    return _undated(saved)


def _labels(manuscript: Manuscript) -> Iterator[tuple[str, _Label]]:
    seen: Counter[tuple[str, str]] = Counter()
    for series, blocks in zip(("", "S"), manuscript, strict=True):
        for block in blocks:
            if isinstance(block, ReportTable | Chart):
                kind = "Figure" if isinstance(block, Chart) else "Table"
                seen[kind, series] += 1
                yield block.name, _Label(kind, series, seen[kind, series], seen.total())


def _undated(archive: io.BytesIO) -> bytes:
    """Without the time of day, which would make each file differ."""
    again = io.BytesIO()
    with ZipFile(archive) as old, ZipFile(again, "w") as new:
        for name in old.namelist():
            packing = ZIP_STORED if name.endswith(".png") else ZIP_DEFLATED
            new.writestr(ZipInfo(name), old.read(name), packing)
    return again.getvalue()


@final
class _Writer:
    def __init__(self, labels: Mapping[str, _Label], pictures: Mapping[str, Picture]) -> None:
        self.document, self._labels, self._pictures = blank_document(), labels, pictures
        self._cited: dict[str, int] = {}

    def write(self, block: Block) -> None:
        if isinstance(block, Heading):
            heading = self._paragraph(f"Heading{block.level}", run(block.text))
            heading.paragraph_format.page_break_before = block.new_page or None
        elif isinstance(block, Paragraph):
            if any(map(is_visible, block.pieces)):
                self._paragraph(block.style, "".join(map(self._markup, block.pieces)))
        else:
            self._exhibit(block)

    def write_references(self) -> None:
        self.write(Heading("References", 1))
        for key in self._cited:
            self._paragraph("ListNumber", run(sources()[key].printed))

    def _paragraph(self, style: str, markup: str) -> WordParagraph:
        """`style` is an id, since looking one up by name reads them all."""
        made = self.document.add_paragraph()
        made._p.style = style
        append(made, markup)
        return made

    def _markup(self, piece: Piece) -> str:
        match piece:
            case Prompt(text):
                return run(f"[{text}]", "prompt")
            case Lead(text):
                return run(text, "strong")
            case Reported(_, text):
                return run(text)
            case Cite(source):
                return run(str(self._cited.setdefault(source, len(self._cited) + 1)), "raised")
            case See(names, sentence, in_bracket):
                found = (self._labels[name] for name in names if name in self._labels)
                labels = sorted(found, key=lambda label: label.bookmark)
                links = [field(rf"REF _Ref{each.bookmark} \h", str(each)) for each in labels]
                before, after = ("; ", "") if in_bracket else (f"{sentence} (", ")")
                after += when(sentence, ".")
                return when(links, run(before) + run(", ").join(links) + run(after))
        return run(piece)

    def _exhibit(self, part: ReportTable | Chart) -> None:
        kind, series, number, bookmark = self._labels[part.name]
        counter = field(rf"SEQ {kind}{series} \* ARABIC", str(number))
        label = bookmarked(bookmark, run(f"{kind} {series}") + counter)
        caption = self._paragraph("Caption", label + run(f". {part.title}"))
        notes = [run(part.caption)]
        if isinstance(part, ReportTable):
            caption._p.addnext(parse_xml(table_markup(part)))
            notes += [
                run(mark, "raised") + run(f" {note}") for note, mark in part.footnotes.items()
            ]
        else:
            picture = self._pictures[part.name]
            scale = min(1, TEXT_WIDTH / picture.width, FIGURE_HEIGHT / picture.height)
            place = self._paragraph("Figure", "").add_run()
            drawn = place.add_picture(io.BytesIO(picture.png), Inches(picture.width * scale))
            drawn._inline.docPr.set("descr", writable(part.title))
            notes += [run(f"[{picture.note}]", "prompt")] if picture.note else []
        for note in notes:
            self._paragraph("Note", note)
