"""Sphinx's settings for the manual, whose source is the whole checkout. `make docs` builds it."""

import os
import re
import shutil
from pathlib import Path

from pygments.lexer import RegexLexer
from pygments.token import Name, Whitespace

from posterisk import __version__

# The docstrings are read by importing the estimators, which would have JAX look for other devices.
os.environ["JAX_PLATFORMS"] = "cpu"

project = "posterisk"
release = __version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*.md"]
exclude_patterns = [".*", "build", "src", "tests"]
myst_heading_anchors = 3
smartquotes = False  # an option's example must be typed with straight quotes

# Docstrings give each type in words, and put code in single backticks.
autodoc_typehints = "none"
autodoc_member_order = "bysource"
default_role = "literal"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"posterisk {release}"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
# A summary is fetched from its page, which a browser refuses to do for a file on disk.
html_show_search_summary = False


class _Words(RegexLexer):
    """Each word of a command is one token, so that the style can keep a flag on one line."""

    tokens = {"root": [(r"\s+", Whitespace), (r"--\S+", Name.Attribute), (r"\S+", Name)]}


def _add_contents(app, name, source):
    """Make the site's menu from the README's table of pages, so that there is only one list."""
    if name != root_doc:
        return
    table = source[0].partition("\n## The manual\n")[2]
    for caption, links in re.findall(r"^\| (.+?) \| (.*\]\(.*)", table, flags=re.M):
        pages = "\n".join(re.findall(r"\]\((.+?)\.md\)", links))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def _add_index(app, error):
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.add_lexer("sh", _Words)
    app.connect("source-read", _add_contents)
    app.connect("build-finished", _add_index)
