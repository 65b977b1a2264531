"""Runs of text, as Word's markup. All text passes through `run`, and so stays text."""

import re
from typing import Literal
from xml.sax.saxutils import escape

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.text.paragraph import Paragraph

Look = Literal["plain", "strong", "raised", "prompt"]
_LOOKS: dict[Look, str] = {
    "plain": "",
    "strong": '<w:rPr><w:rStyle w:val="Strong"/></w:rPr>',
    "raised": '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>',
    "prompt": '<w:rPr><w:highlight w:val="yellow"/></w:rPr>',
}
_NOT_IN_XML = re.compile("[\x00-\x09\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def writable(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)


def run(text: str, look: Look = "plain") -> str:
    lines = escape(writable(text)).split("\n")
    texts = "<w:br/>".join(f'<w:t xml:space="preserve">{line}</w:t>' for line in lines)
    return f"<w:r>{_LOOKS[look]}{texts}</w:r>" if text else ""


def field(code: str, shown: str, look: Look = "plain") -> str:
    """Word works it out again when the author moves things about."""
    return f'<w:fldSimple w:instr=" {code} ">{run(shown, look)}</w:fldSimple>'


def bookmarked(number: int, markup: str) -> str:
    start = f'<w:bookmarkStart w:id="{number}" w:name="_Ref{number}"/>'
    return f'{start}{markup}<w:bookmarkEnd w:id="{number}"/>'


def append(paragraph: Paragraph, markup: str) -> None:
    paragraph._p.extend(parse_xml(f"<w:p {nsdecls('w')}>{markup}</w:p>"))
