"""Windows' rule that an open file cannot be moved or removed. Other systems are made to follow."""

import errno
import os
from contextlib import contextmanager

import pytest


@contextmanager
def held_open(path):
    def refusing(real):
        def access(*paths, **more):
            if str(path) in map(str, paths):
                raise PermissionError(errno.EACCES, "Sharing violation", str(paths[0]))
            return real(*paths, **more)

        return access

    with path.open("rb"), pytest.MonkeyPatch.context() as patch:
        if os.name != "nt":
            for name in ("replace", "unlink"):
                patch.setattr(os, name, refusing(getattr(os, name)))
        yield
