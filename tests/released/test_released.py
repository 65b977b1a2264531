import subprocess
import sys
import tomllib
from pathlib import Path

from posterisk import run_study
from posterisk.study.plan_file import plan_text

HERE = Path(__file__).parent


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    return new == old


def test_a_released_plan_opens_whole_and_runs():
    released = tomllib.loads((HERE / "plan.toml").read_text(encoding="utf-8"))
    result = run_study(HERE / "plan.toml", jobs=1)
    again = tomllib.loads(plan_text(result.study.plan, HERE))
    assert [key for key in released if not holds(again[key], released[key])] == []
    assert result.to_dict()["failed"] == {}
    assert result.model.key == released["save"]


def test_a_released_program_runs(tmp_path):
    ran = subprocess.run([sys.executable, HERE / "program.py"], cwd=tmp_path, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
