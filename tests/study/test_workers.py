"""The pool of workers, each time in a process of its own."""

import os
import subprocess
import sys

import psutil
import pytest

from tests.app.driving import until

START = """
import os, signal, time
import joblib, psutil
from posterisk.study.running.workers import warming_up

def worker():
    with warming_up(os.getpid, 1) as first:
        return first()
"""


def run(script):
    done = subprocess.run(
        [sys.executable, "-c", START + script], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_joblib_still_works_after_a_study_and_leaves_its_workers_alone():
    run("""
ours = worker()
assert joblib.Parallel(2)(joblib.delayed(abs)(-n) for n in range(3)) == [0, 1, 2]
assert worker() == ours
""")


def test_a_worker_that_dies_between_uses_is_replaced():
    run("""
from posterisk.study.running.workers import _kept_pool

psutil.Process(dead := worker()).kill()
while _kept_pool[1].takes_tasks():
    time.sleep(0.01)
assert worker() != dead
""")


def test_a_mistake_found_at_once_stops_the_workers_without_a_traceback():
    run("""
from joblib.externals.loky import process_executor as loky

def delay(owner, name, seconds):
    method = getattr(owner, name)
    setattr(owner, name, lambda *given: time.sleep(seconds) or method(*given))

# As on a busy machine, where the pool's own thread is slow to pass tasks on.
delay(loky.ProcessPoolExecutor, "submit", 0.05)
delay(loky._ExecutorManagerThread, "wait_result_broken_or_wakeup", 0.3)
try:
    with warming_up(os.getpid, 3):
        raise LookupError
except LookupError:
    assert not any("LokyProcess" in str(c.cmdline()) for c in psutil.Process().children())
""")


@pytest.mark.skipif(os.name != "posix", reason="needs signal masks")
def test_a_worker_leaves_ctrl_c_to_its_parent_from_its_first_moment():
    run("""
signal.signal(signal.SIGINT, signal.default_int_handler)
with warming_up(os.getpid, 1) as first:
    for child in psutil.Process().children():
        child.send_signal(signal.SIGINT)
    first()
assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])
""")


def test_a_gpu_too_full_to_start_on_says_what_to_lower_and_is_let_go():
    run("""
from posterisk.core.errors import StudyInterrupted

def load():  # importing BlackJAX starts JAX's backend
    raise RuntimeError("Unable to initialize backend 'cuda': CUDA_ERROR_OUT_OF_MEMORY")

said, holder = "", worker()
try:
    with warming_up(load, 1) as first:
        first()
except StudyInterrupted as error:
    said = error.message
assert "Lower `jobs`" in said and not psutil.pid_exists(holder)
""")


def test_without_workers_tasks_run_here_on_one_thread_and_leave_the_environment_alone():
    run("""
from posterisk.study.running.workers import map_locally

os.environ["OMP_NUM_THREADS"] = "3"
before = dict(os.environ)
with warming_up(os.getpid, 0) as first:
    assert first() == os.getpid()
assert map_locally(os.getenv, ["OMP_NUM_THREADS", "PJRT_NPROC"], 0, lambda: None) == ["1", "1"]
assert os.environ == before and not psutil.Process().children()
""")


def test_a_busy_worker_stops_when_its_parent_is_killed():
    script = """
from posterisk.study.running.workers import map_locally

print(worker(), flush=True)
map_locally(time.sleep, [600], 1, lambda: print("busy", flush=True))
"""
    with subprocess.Popen([sys.executable, "-c", START + script], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.stdout.readline()
        parent.kill()
    until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_a_worker_that_grows_is_kept_with_its_compiled_programs():
    run("""
from posterisk.study.running.workers import map_locally

def grow(_):
    vars(os).setdefault("held", []).append(b"x" * 350_000_000)
    time.sleep(1.1)  # loky looks once a second

first = worker()
map_locally(grow, [0], 1, lambda: None)
assert worker() == first
""")


def test_ending_the_workers_leaves_no_thread_for_the_exit_to_cut_short():
    run("""
import threading
from joblib.externals.loky.backend.queues import Queue
from posterisk.study.running.workers import end_workers

feed = Queue._feed
Queue._feed = staticmethod(lambda *given: (feed(*given), time.sleep(0.1)))  # as on a busy core
worker()
end_workers()
assert threading.enumerate() == [threading.main_thread()]
""")
