"""Detect a file's format from its first bytes, or failing that from its extension.

The bytes come first because exports are often misnamed.
"""

import re
from pathlib import Path

from posterisk.core.errors import PosteriskError

_SIGNATURES = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1\x15",
    "spss": rb"\$FL[23]@",
    "por": rb".{40}ASCII SPSS PORT FILE",
    "stata": rb"<stata_dta>",
    "sas": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}",
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ\0",
    "ARFF": rb"(?i)\s*(%[^\n]*\n\s*)*@relation\b",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table|meta|style)\b",
    "PDF": rb"%PDF-",
    "SQLite": rb"SQLite format 3\0",
}
# These are used when a file has no signature, or is damaged.
_EXTENSIONS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".sav": "spss",
    ".zsav": "spss",
    ".por": "por",
    ".dta": "stata",
    ".sas7bdat": "sas",
    ".xpt": "xport",
}
_UNREAD_EXTENSIONS = {
    **dict.fromkeys((".rds", ".rda", ".rdata"), "R data"),
    **dict.fromkeys((".json", ".jsonl"), "JSON"),
    ".arff": "ARFF",
    ".xml": "HTML or XML",
    ".zip": "a ZIP archive",
    ".posterisk": "a model",
}
_UNREAD = {*_UNREAD_EXTENSIONS.values(), "PDF", "SQLite"}


def format_of(path: Path) -> str:
    """Name the file's format, or raise if it cannot be read. Delimited text is "text"."""
    with path.open("rb") as file:
        start = file.read(4096)
    suffix = path.suffix.lower()
    signed = next((name for name, mark in _SIGNATURES.items() if re.match(mark, start)), None)
    found = _UNREAD_EXTENSIONS.get(suffix) or signed or _EXTENSIONS.get(suffix, "text")
    if found in _UNREAD:
        raise PosteriskError(
            f"{path.name} is not in a format that can be read: it is {found}. "
            "Save the table as CSV, Excel, Parquet, SPSS, Stata or SAS."
        )
    return found
