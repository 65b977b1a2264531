"""Errors that a user can act on, as opposed to faults of ours."""


class Explained(Exception):
    """An error whose message may be a phrase, for the face that shows it to word."""

    @property
    def message(self) -> str:
        message: str = self.args[0]
        return message


class PosteriskError(Explained, ValueError):
    """Input that cannot be used. The message names the subject, the cause and the repair."""


class StudyInterrupted(Explained, RuntimeError):
    """The machine, not the input, stopped a study. Running it again can finish it."""
