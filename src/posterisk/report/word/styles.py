"""An empty document with a journal's look. It is all in styles, so an author can change it."""

from datetime import date, datetime, time

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Emu, Inches, Mm, Pt

from posterisk.report.word.runs import append, field

TEXT_WIDTH, FIGURE_HEIGHT = 6.5, 7.8  # inches, which fit both A4 and Letter
TABLE_SIZE, WIDE_TABLE_SIZE = 9, 7.5  # points
# By name: size, bold, and the space before and after, in points.
_PARAGRAPHS = {
    "Normal": (11, False, 0, 0),
    "Body Text": (11, False, 6, 6),
    "Title": (17, True, 0, 14),
    "Heading 1": (14, True, 18, 6),
    "Heading 2": (11.5, True, 12, 4),
    "Caption": (10, True, 12, 4),
    "List Number": (10, False, 0, 4),
    "Figure": (11, False, 0, 2),
    "Note": (9, False, 3, 3),
    "Table Text": (TABLE_SIZE, False, 1.5, 1.5),
    "Wide Table Text": (WIDE_TABLE_SIZE, False, 1, 1),
}
_RULE = 'w:val="single" w:sz="6" w:color="000000"'
_TABLE = f"""
<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="JournalTable">
<w:name w:val="Journal Table"/><w:basedOn w:val="TableNormal"/>
<w:tblPr><w:tblBorders><w:top {_RULE}/><w:bottom {_RULE}/></w:tblBorders>
<w:tblCellMar><w:left w:w="50" w:type="dxa"/><w:right w:w="50" w:type="dxa"/></w:tblCellMar>
</w:tblPr>
<w:tblStylePr w:type="firstRow"><w:tcPr><w:tcBorders><w:bottom {_RULE}/></w:tcBorders></w:tcPr>
</w:tblStylePr>
</w:style>"""


def blank_document() -> Document:
    document = docx.Document()
    styles, page = document.styles, document.sections[0]
    for name, (size, bold, before, after) in _PARAGRAPHS.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name]
        # The template's own are coloured, and in its theme's fonts.
        for old in style.element.xpath("w:rPr | w:pPr/w:pBdr"):
            old.getparent().remove(old)
        style.font.name, style.font.size, style.font.bold = "Times New Roman", Pt(size), bold
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing = 1.25 if name == "Body Text" else 1
        spacing.keep_with_next = name.startswith(("Heading", "Caption", "Figure"))
    styles.element.append(parse_xml(_TABLE))
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Emu((Mm(210) - Inches(TEXT_WIDTH)) // 2)
    number = page.footer.paragraphs[0]
    number.alignment = WD_ALIGN_PARAGRAPH.CENTER
    append(number, field("PAGE", "1"))
    _modernise(document)
    return document


def _modernise(document: Document) -> None:
    """The template is an American one from 2013, which Word would open in compatibility mode."""
    settings, about = document.settings.element, document.core_properties
    for language in (
        *document.styles.element.xpath("//w:lang"),
        *settings.xpath("w:themeFontLang"),
    ):
        language.set(qn("w:val"), "en-GB")
    for mode in settings.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")
    about.author = about.comments = ""
    about.language = "en-GB"
    # The day alone, so that the same results give the same file all day.
    about.created = about.modified = datetime.combine(date.today(), time(12))
