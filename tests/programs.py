"""Programs that some tests need. Without one they skip, except in CI."""

import os
import shutil

import pytest


def program(*names):
    """The first of these commands or paths that exists."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")
    return path
