"""Wait for a file that is open elsewhere, which Windows will not replace, remove or reopen.

The app's processes read each other's files, and a virus scanner or a search index may open any.
"""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

PATIENCE, _PAUSE_SECONDS = 3.0, 0.02


def retried(action: Callable[[], Result], seconds: float = PATIENCE) -> Result:
    """Repeat an action while it is refused. A refusal that outlasts these seconds is raised."""
    for _ in range(round(seconds / _PAUSE_SECONDS)):
        try:
            return action()
        except PermissionError:
            time.sleep(_PAUSE_SECONDS)
    return action()
