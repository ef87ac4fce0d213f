"""Threads within one image or file. `runner` spreads the images themselves."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

Part = TypeVar("Part")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Threads:
    count: int = 1
    check: Callable[[], None] = lambda: None
    """Called before each part, from any thread. It raises to cancel."""

    def map(
        self, work: Callable[[Part], Answer], parts: Sequence[Part]
    ) -> list[Answer]:
        """Do the work on every part and give the answers in order."""

        def checked(part: Part) -> Answer:
            self.check()
            return work(part)

        if self.count < 2 or len(parts) < 2:
            return [checked(part) for part in parts]
        with ThreadPoolExecutor(self.count) as pool:
            return list(pool.map(checked, parts))


ONE = Threads()


def ahead(
    pool: Executor, work: Callable[[Part], Answer], parts: Iterable[Part], by: int
) -> Iterator[Answer]:
    """The answer for each part in order, begun `by` parts before it is asked for."""
    waiting: deque[Future[Answer]] = deque()
    for part in parts:
        waiting.append(pool.submit(work, part))
        if len(waiting) > by:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
