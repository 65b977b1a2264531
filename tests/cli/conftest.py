from dataclasses import dataclass

import pytest

from posterisk.cli.main import main


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def posterisk(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Ran(stopped.value.code, *capsys.readouterr())

    return run
