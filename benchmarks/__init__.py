"""Slow measurements, each run as `python -m benchmarks.NAME`."""

from posterisk.models.compilation import keep_compiled_programs

keep_compiled_programs()
