"""Whole commands, measured from outside."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

import psutil
from platformdirs import user_cache_path


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float  # the peak resident memory of the process and its children together
    output: str
    cpu_seconds: float = inf  # of the process and its children


def measured(
    *command: object, cache: Path | None = None, source: Path | None = None, limit: float = inf
) -> Measured:
    """`cache` is the folder for compiled programs; an empty one makes the run cold.

    `source` holds a posterisk to use in place of the installed one.
    A command that is still running after `limit` seconds is stopped, and takes infinitely long.
    """
    environment = os.environ | ({"JAX_COMPILATION_CACHE_DIR": str(cache)} if cache else {})
    environment |= {"PYTHONPATH": str(source)} if source else {}
    start, before, peak = time.perf_counter(), os.times(), 0
    with psutil.Popen(
        list(map(str, command)),
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        while True:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                if time.perf_counter() - start > limit:
                    for member in reversed(family):
                        member.kill()
                    return Measured(inf, peak / 1e9, "")
            with suppress(subprocess.TimeoutExpired):
                output, errors = process.communicate(timeout=0.25)
                break
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{errors}")
    after = os.times()
    cpu = after.children_user + after.children_system
    cpu -= before.children_user + before.children_system
    return Measured(time.perf_counter() - start, peak / 1e9, output, cpu)


def posterisk(*arguments: object, cache: Path | None = None) -> Measured:
    return measured(sys.executable, "-m", "posterisk", *arguments, cache=cache)


def python_with(name: str, *packages: str) -> Path:
    """An interpreter with a peer library, kept apart from our own dependencies."""
    folder = user_cache_path("posterisk") / "benchmarks" / name
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", *packages], check=True)
    return folder / "bin/python"
