"""Errors that a user can act on, as opposed to bugs in posterisk."""


class Explained(Exception):
    """An error whose message may be a `Phrase`, which each interface renders in its own way."""

    @property
    def message(self) -> str:
        message: str = self.args[0]
        return message


class PosteriskError(Explained, ValueError):
    """Input that cannot be used. The message names the subject, the cause and the repair."""


class StudyInterrupted(Explained, RuntimeError):
    """A study was stopped by the machine and not by its input. Running it again can finish it."""
