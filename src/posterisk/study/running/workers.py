"""Where jobs run: in this process, in worker processes on this machine, or on a Dask cluster."""

import gc
import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import closing, contextmanager
from functools import partial
from importlib import import_module
from itertools import islice
from multiprocessing import resource_tracker
from pkgutil import resolve_name
from typing import Any, TypeVar, final

from threadpoolctl import threadpool_limits

from posterisk.core.allocation import tune_allocation
from posterisk.core.errors import PosteriskError, StudyInterrupted
from posterisk.core.phrases import phrase
from posterisk.core.version import __version__
from posterisk.models.compilation import keep_compiled_programs
from posterisk.models.devices import hide_gpu
from posterisk.study.running.memory import stop_if_exhausted

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Reply = TypeVar("Reply")

# A sum split between threads rounds differently, so every job gets exactly one. Each library
# reads its variable when it starts, and XLA sizes its thread pool by PJRT_NPROC.
_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "PJRT_NPROC": "1",
    # Workers share any GPU, so none may claim its whole memory.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}
# Each worker holds its own copy of the cohort and of JAX.
_MOST_WORKERS_BY_DEFAULT = 8
_HEARTBEAT_SECONDS = 0.2
_FEEDER_SECONDS = 1  # it never ends if it was writing to a worker that is now dead
_NO_WORKERS = "Waiting: the cluster at %s has no workers. Start one with `dask worker %s`."
# By its number of workers. loky's own reusable pool is shared with joblib, which would break on it.
_kept_pool: dict[int, "_Workers"] = {}


def run_locally(
    work: Callable[[Shared, Task], Reply],
    shared: Shared,
    tasks: Iterable[Task],
    workers: int | None,
    heartbeat: Callable[[], None] = lambda: None,
) -> Generator[tuple[Task, Reply]]:
    """Yield each task and its reply, calling `heartbeat` meanwhile.

    With no workers the tasks run in this process, one after another.
    """
    workers = _count(workers)
    waiting, finished = iter(tasks), False
    running: dict[Future[Reply], Task] = {}
    with _pool(workers) if workers else _in_process() as executor:
        while not finished:
            # A short queue: loky cannot shut down cleanly with a long one.
            for task in islice(waiting, workers + 1 - len(running)):
                running[executor.submit(work, shared, task)] = task
            finished = not running
            for future in wait(running, _HEARTBEAT_SECONDS, FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
            heartbeat()


def map_locally(
    work: Callable[[Task], Reply],
    tasks: Sequence[Task],
    workers: int | None,
    heartbeat: Callable[[], None],
) -> list[Reply]:
    """The replies, in the order of their tasks."""
    running = run_locally(_numbered, work, list(enumerate(tasks)), workers, heartbeat)
    with closing(running):
        replies = {number: reply for (number, _), reply in running}
    return [replies[number] for number in range(len(tasks))]


def _numbered(work: Callable[[Task], Reply], task: tuple[int, Task]) -> Reply:
    return work(task[1])


def start_workers() -> None:
    """Start the default number of workers, without waiting for them."""
    with _pool(_count(None)) as executor:
        executor.submit(int)


@contextmanager
def warming_up(load: Callable[[], Reply], workers: int | None) -> Iterator[Callable[[], Reply]]:
    """Have the workers import what `load` needs, while this process does something else.

    It yields a function that waits for the first worker's reply.
    """
    if workers == 0:
        with _in_process():
            yield load
        return
    workers = _count(workers)
    # A mistake in the cohort should not cost workers that are warm already.
    with _pool(workers, keep_warm=True) as executor:
        futures = [executor.submit(_loaded, load) for _ in range(workers)]
        yield lambda: wait(futures, None, FIRST_COMPLETED).done.pop().result()


def _loaded(load: Callable[[], Reply]) -> Reply:
    """Call `load`, and leave the modules that it imports out of every garbage collection."""
    gc.collect()
    gc.disable()
    try:
        return load()
    except RuntimeError as error:
        stop_if_exhausted(error)  # importing BlackJAX starts JAX, which takes memory
        raise
    finally:
        gc.freeze()
        gc.enable()


def _count(workers: int | None) -> int:
    from joblib import cpu_count

    return min(int(cpu_count()), _MOST_WORKERS_BY_DEFAULT) if workers is None else workers


@final
class _InProcess(Executor):
    """Runs each task as it is submitted."""

    def submit(self, work: Callable[..., Reply], /, *arguments: Any, **named: Any) -> Future[Reply]:
        future: Future[Reply] = Future()
        future.set_result(work(*arguments, **named))
        return future


@contextmanager
def _in_process() -> Iterator[Executor]:
    """Run on one thread, as a worker does, and restore the environment afterwards."""
    before = {name: os.environ[name] for name in _ONE_THREAD if name in os.environ}
    os.environ.update(_ONE_THREAD)
    try:
        with threadpool_limits(1):
            yield _InProcess()
    finally:
        for name in _ONE_THREAD:
            del os.environ[name]
        os.environ.update(before)


@final
class _Workers(Executor):
    """A loky pool. The standard library's would run the user's script again in each worker."""

    def __init__(self, count: int) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self._pool = ProcessPoolExecutor(
            max_workers=count,
            timeout=60,
            env=_ONE_THREAD,
            initializer=_start_worker,
            initargs=(os.getpid(),),
        )

    def submit(self, work: Callable[..., Reply], /, *arguments: Any, **named: Any) -> Future[Reply]:
        with _sigint_blocked():
            future: Future[Reply] = self._pool.submit(work, *arguments, **named)
        # loky prints a traceback if it is shut down before its own thread has passed a task on.
        while not (future.running() or future.done()):
            time.sleep(0.001)
        return future

    def takes_tasks(self) -> bool:
        """Whether the pool still works. It refuses tasks once it has lost a worker."""
        try:
            self.submit(int)
        except BrokenExecutor:
            return False
        return True

    def kill(self) -> None:
        feeder = self._pool._call_queue._thread
        self._pool.shutdown(kill_workers=True)
        # This thread frees semaphores as it ends. If Python exits meanwhile, loky warns of a leak.
        if feeder:
            feeder.join(_FEEDER_SECONDS)


@contextmanager
def _pool(workers: int, *, keep_warm: bool = False) -> Iterator[Executor]:
    """Provide a pool of workers, which is reused next time unless an error ends this use."""
    # No job is lost when loky replaces a worker that was idle.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    is_warm = workers in _kept_pool and _kept_pool[workers].takes_tasks()
    if not is_warm:
        end_workers()
        _kept_pool[workers] = _Workers(workers)
    try:
        yield _kept_pool[workers]
    except BaseException as error:
        if not (keep_warm and is_warm and isinstance(error, PosteriskError)):
            end_workers()
        if isinstance(error, BrokenExecutor):
            cause = phrase("A worker was killed; if memory ran out, lower {jobs}.")
            raise StudyInterrupted(cause) from error
        raise


def end_workers() -> None:
    """Kill any workers. They hold no results, and would take longer to shut themselves down."""
    if _kept_pool:
        _kept_pool.popitem()[1].kill()


@contextmanager
def _sigint_blocked() -> Iterator[None]:
    """Block Ctrl-C, so that a new worker inherits the block until `_start_worker` ignores it."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # starting it later would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and stop if the parent is killed before it can say so."""

    def watch() -> None:
        _wait_for_exit(parent)
        os._exit(1)

    keep_compiled_programs()
    hide_gpu()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    tune_allocation()
    # Where psutil is installed, loky would take JAX's programs for a leak, and replace the worker.
    vars(import_module("joblib.externals.loky.process_executor"))["_USE_PSUTIL"] = False
    _loaded(partial(import_module, "posterisk.study.running.tasks"))


def _wait_for_exit(parent: int) -> None:
    if sys.platform == "win32":
        # There an orphan keeps its parent's id, and a launcher may stand between the two.
        import _winapi

        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
        _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(0.5)


def run_on_cluster(
    work: Callable[[Shared, Task], Reply],
    shared: Shared,
    tasks: Iterable[Task],
    address: str,
    heartbeat: Callable[[], None],
) -> Generator[tuple[Task, Reply]]:
    """As `run_locally`. The scheduler keeps `shared`, so it outlives any worker."""
    try:
        import distributed
    except ModuleNotFoundError as error:
        repair = phrase('{scheduler} needs Dask. Install the extra: pip install ".[cluster]"')
        raise PosteriskError(repair) from error

    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PosteriskError(
            f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, and "
            "pass the address that it prints."
        ) from error
    with client:
        checked: set[str] = set()
        # Check the workers before any row is sent. One that joins later is checked before its
        # results are used.
        _check_workers(client, checked)
        held = client.submit(_identity, shared, pure=False)
        futures = {
            client.submit(_on_one_thread, work, held, task, pure=False): task for task in tasks
        }
        has_workers = True
        try:
            while futures:
                done = [future for future in futures if future.done()]
                had_workers, has_workers = has_workers, _check_workers(client, checked)
                if had_workers and not has_workers:
                    # Not an error: an adaptive cluster starts its workers once there is work.
                    logging.getLogger("posterisk").warning(_NO_WORKERS, address, address)
                for future in done:
                    yield futures.pop(future), future.result()
                heartbeat()
                time.sleep(_HEARTBEAT_SECONDS)
        except (dask.KilledWorker, dask.client.FutureCancelledError) as error:
            raise StudyInterrupted("The cluster lost its scheduler or its workers.") from error


def _check_workers(client: Any, checked: set[str]) -> bool:
    """Return whether there are any workers. Raise if one has another version of posterisk."""
    try:
        present = set(client.nthreads())
        new = list(present - checked)
        # A standard function, which a worker can run whichever posterisk it has.
        ask = (resolve_name, "posterisk:__version__")
        theirs = client.run(*ask, workers=new, on_error="return") if new else {}
    except (OSError, RuntimeError) as error:
        raise StudyInterrupted("The cluster lost its scheduler.") from error
    for worker, version in theirs.items():
        if version == __version__:
            checked.add(worker)
        elif isinstance(version, str | ImportError):
            has = f"posterisk {version}" if isinstance(version, str) else "no working posterisk"
            raise PosteriskError(
                f"The Dask worker {worker} has {has}, and this machine has {__version__}. "
                "Install the same version on every machine, and restart the workers."
            )
    return bool(present)


def _identity(shared: Shared) -> Shared:
    return shared


def _on_one_thread(work: Callable[[Shared, Task], Reply], shared: Shared, task: Task) -> Reply:
    os.environ.update(_ONE_THREAD)
    threadpool_limits(1)
    keep_compiled_programs()
    hide_gpu()
    return work(shared, task)
