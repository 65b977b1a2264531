"""The two ways in which a check on columns ends."""

from collections.abc import Mapping

from posterisk.core.findings import Finding, Status
from posterisk.core.wording import detailed


def verdict(code: str, found: Mapping[str, str], concern: str, repair: str, clear: str) -> Finding:
    """A concern that lists each column with its evidence, or a pass when none was found."""
    if not found:
        return Finding(code=code, status=Status.PASS, message=clear)
    return Finding(
        code=code,
        status=Status.CONCERN,
        message=f"{concern}: {detailed(found)}.",
        repair=repair,
        columns=tuple(found),
    )


def not_assessed(code: str, reason: str, repair: str) -> Finding:
    return Finding(code=code, status=Status.NOT_ASSESSED, message=reason, repair=repair)
