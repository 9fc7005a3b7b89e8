"""Work on several batches at once. Arrow and numpy release the interpreter's lock, so threads suffice."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 4  # each thread holds a batch, so more would cost too much memory


def threaded_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `Executor.map`, but it loads only a few items ahead, and starts no thread for a single item."""
    threads = min(pa.cpu_count(), MAX_THREADS)
    remaining = iter(items)
    if threads == 1:
        yield from map(function, remaining)
        return
    first_items = deque(islice(remaining, 2))
    if len(first_items) == 1:
        yield function(first_items.pop())
        return
    # The first items are popped, so that nothing keeps them in memory once they are done.
    popped = (first_items.popleft() for _ in range(len(first_items)))
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in chain(popped, remaining):
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
