"""Maps a function over named items with dask: workers, progress, cancelling, failures."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeAlias, TypeVar

from napari_cn.errors import Cancelled, ImagesFailed, InputError, explained
from napari_cn.settings import check_whole
from napari_cn.threads import Threads

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Value = TypeVar("Value")

Workers: TypeAlias = Any
"""A number of threads, a dask.distributed client, a `Runner`, or None for the default."""

OnProgress = Callable[[str, int, int], None]
"""Called with a stage's name, the items done and their total (0 when unknown)."""


def cores() -> int:
    """The number of processors this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def default_workers() -> int:
    """Cores minus one, from 2 to 8."""
    return min(8, max(2, cores() - 1))


@contextmanager
def listening(write: Callable[[str, bool], None]) -> Iterator[None]:
    """Pass each line that this thread logs to `write(text, is it a warning)`."""
    thread, logger = threading.get_ident(), logging.getLogger("napari_cn")

    class Listener(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                write(record.getMessage(), record.levelno >= logging.WARNING)

    logger.setLevel(logging.INFO)
    logger.addHandler(listener := Listener())
    try:
        yield
    finally:
        logger.removeHandler(listener)
        if not logger.handlers:
            logger.setLevel(logging.NOTSET)


class Runner:
    """Runs a step on many items, in threads or on a cluster.

    Progress and log lines are emitted on the thread that called `map`; `cancel` may
    be called from any thread.
    """

    def __init__(
        self, workers: Workers = None, on_progress: OnProgress | None = None
    ) -> None:
        self._client = workers if hasattr(workers, "get_executor") else None
        if self._client is not None:
            workers = max(1, sum(self._client.nthreads().values()))
        elif workers is None:
            workers = default_workers()
        self.workers = check_whole("workers", workers, least=1)
        self._on_progress = on_progress
        self._cancelled = threading.Event()

    @classmethod
    def of(cls, workers: Workers) -> "Runner":
        """The runner for an analysis's `workers` argument."""
        return workers if isinstance(workers, cls) else cls(workers)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        # Steps carry `check` to a cluster, where cancelling happens between items.
        return Runner, (1,)

    def cancel(self) -> None:
        """Ask the work to stop. It raises `Cancelled` once nothing is running."""
        self._cancelled.set()

    def check(self) -> None:
        """Raise `Cancelled` if the user asked to stop. Long steps call this often."""
        if self._cancelled.is_set():
            raise Cancelled

    def threads(self, n_items: int = 1) -> Threads:
        """The threads that one step may use while `n_items` are mapped."""
        share = cores() // max(1, min(self.workers, n_items))
        return Threads(max(1, share), self.check)

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Report progress; with no total, only that a stage has begun."""
        if self._on_progress:
            self._on_progress(stage, done, total)

    def map(
        self,
        step: Callable[[Item], Value],
        items: Mapping[str, Item],
        stage: str,
        describe: Callable[[Value], str] = lambda value: "done",
        advice: str = "",
    ) -> dict[str, Value]:
        """Return `step(item)` for every item, in the order given, and log each.

        An item that cannot be read or written does not stop the others: all such are
        raised at the end as `ImagesFailed`, with `advice`. Bad input stops the work
        at once. However this returns, no step is left running.
        """
        from dask.local import get_async

        # dask starts with the key that sorts last.
        names = {f"{stage}-{len(items) - i:09}": name for i, name in enumerate(items)}
        values: dict[str, Value] = {}
        failures: dict[str, str] = {}

        def collect(key: str, outcome: Any, *_: object) -> None:
            name = names[key]
            if isinstance(outcome, InputError):
                raise InputError(f"Image {name!r}: {outcome}") from outcome
            if isinstance(outcome, OSError | MemoryError):
                failures[name] = explained(outcome)
                log.info("%s: %s: failed", stage, name)
            else:
                values[name] = outcome
                log.info("%s: %s: %s", stage, name, describe(outcome))
            done = len(values) + len(failures)
            self.progress(stage, done, len(names))
            if done < len(names):
                self.check()

        self.check()
        self.progress(stage, 0, len(names))
        graph = {key: (partial(_attempt, step, items[n]),) for key, n in names.items()}
        callbacks = [(None, None, None, collect, None)]
        with self._pool(len(names)) as pool:

            def submit(function: Callable[..., Any], *arguments: Any) -> Future:
                # As bare arguments, a cluster would take the tasks for its own.
                return pool.submit(partial(function, *arguments))

            get_async(submit, self.workers, graph, list(graph), callbacks=callbacks)
        if failures:
            raise ImagesFailed({n: failures[n] for n in items if n in failures}, advice)
        return {name: values[name] for name in items}

    @contextmanager
    def _pool(self, n_items: int) -> Iterator[Executor]:
        """An executor of our own, since leaving it waits for running steps."""
        from threadpoolctl import threadpool_limits

        with ExitStack() as stack:
            if self._client is not None:
                pool = stack.enter_context(self._client.get_executor(pure=False))
            else:
                if min(n_items, self.workers) > 1:
                    stack.enter_context(threadpool_limits(1, "blas"))
                pool = stack.enter_context(ThreadPoolExecutor(self.workers))
            try:
                yield pool
            except KeyboardInterrupt:
                self.cancel()
                raise


def _attempt(step: Callable[[Item], Value], item: Item) -> Value | Exception:
    try:
        return step(item)
    except (InputError, OSError, MemoryError) as error:
        return error
