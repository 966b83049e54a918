"""The thread pool that runs kernels in parallel.

The calling thread posts a kernel's tasks and works on them itself, and any other worker that is awake takes
some. No task waits for a worker, so a busy machine, a forked child or two runs at once change only which
thread does the work.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Ints, Struct, address_of, aligned, call
from glassboost.threads import available_threads

_APART = 16  # words between two counters, so that each has its own cache lines
# Checks for work, about 100 µs of them, before a waiting thread offers its core to others. On a busy machine
# that offer costs a whole time slice, so it must not come at every small wait. Between calls, a worker sleeps
# instead.
_SPINS = 100_000
_WAIT_SECONDS = 0.1  # at a time, since on Windows no signal ends a wait

if sys.platform == "win32":
    _yield_core = ctypes.windll.kernel32.SwitchToThread
else:
    _yield_core = ctypes.CDLL(None).sched_yield


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a pool's threads do not survive a fork."""
    return ThreadPoolExecutor(1024, thread_name_prefix="glassboost")


def _start(function: Callable[..., Any], *args: Any) -> Future[Any] | None:
    return _submit(_threads(os.getpid()), function, *args)


def _submit(pool: ThreadPoolExecutor, function: Callable[..., Any], *args: Any) -> Future[Any] | None:
    try:
        return pool.submit(function, *args)
    except RuntimeError:  # pools take no work once the main thread has ended
        return None


def _result(work: Future[Any]) -> Any:
    """Wait for a future's result, in short waits that Ctrl-C can end."""
    while not work.done():
        wait([work], _WAIT_SECONDS)
    return work.result()


def thread_count(wanted: int | None) -> int:
    """Return how many threads to use for this `n_jobs`."""
    return min(wanted or available_threads(), 64)


class ThreadPool(Struct):
    """Threads that share the tasks of a kernel. The calling thread is worker 0."""

    size: int  # the number of workers
    # Atomic counters, _APART words apart: the finished tasks, whether a call is under way, and then the tasks
    # that wait in each worker's portion.
    counters: Ints
    yield_core: int  # the address of the system call that offers this core to another thread
    post: Kernel  # `_post`
    kernel: int  # the address of the kernel whose tasks are being run
    state: int  # the address of its Struct
    tasks: int  # the number of its tasks

    def __init__(self, size: int) -> None:
        yield_core = ctypes.c_void_p.from_buffer(_yield_core).value
        super().__init__(size=size, counters=aligned((size + 2) * _APART, np.int64), yield_core=yield_core)
        self.post = _post
        self._helpers: dict[int, Future[None] | None] = {}

    def call_parallel(self, kernel: Kernel, state: Struct, task: int = 0) -> None:
        """Call a kernel on this thread, with the other workers awake for its `parallel_for` calls."""
        if self.size == 1:
            return kernel(state, task)
        _ = kernel.address, _serve.address  # nobody spins while these compile
        try:
            self.counters[_APART] = 1
            for worker in range(1, self.size):
                if not (serving := self._helpers.get(worker)) or serving.done():
                    self._helpers[worker] = _start(self._work, worker)
            kernel(state, task)
        finally:
            self.counters[_APART] = 0

    def _work(self, worker: int) -> None:
        _serve(self, 0, worker)
        # A call that began while this thread waited for the GIL took it to be still at work.
        while self.counters[_APART]:
            _serve(self, 0, worker)

    def run(self, kernel: Kernel, state: Struct, tasks: int) -> None:
        """Run `kernel(state, task, worker)` for each task in parallel, and return when all are done."""
        if tasks == 1:
            return kernel(state)
        self.kernel, self.state, self.tasks = kernel.address, state.address, tasks
        self.call_parallel(_post, self)

    def run_interruptibly(self, kernel: Kernel, state: Any, tasks: int) -> None:
        """Do as `run` does, for long work whose kernel returns early once `is_stopped(state.stop)`.

        Python handles Ctrl-C on the main thread alone, and not while that is in a kernel. So the main thread
        waits, while another takes its place in the pool.
        """
        if threading.current_thread() is not threading.main_thread():
            return self.run(kernel, state, tasks)
        _ = kernel.address, _serve.address  # or exiting after Ctrl-C would wait for these to compile
        state.stop = aligned(1, np.int64)
        with ThreadPoolExecutor(1, thread_name_prefix="glassboost") as substitute:
            try:
                work = _submit(substitute, self.run, kernel, state, tasks)
                _result(work) if work else self.run(kernel, state, tasks)
            finally:
                state.stop[0] = 1

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Return `function(item)` for each item, computed in parallel. It suits work that releases the GIL.

        After an error or Ctrl-C, no further item is begun.
        """
        has_ended = False

        def work_through(portion: list[Any]) -> list[Any]:
            return [function(item) for item in portion if not has_ended]

        items = list(items)
        portions = [
            items[len(items) * w // self.size : len(items) * (w + 1) // self.size] for w in range(self.size)
        ]
        try:
            others = [(portion, _start(work_through, portion)) for portion in portions[1:] if portion]
            results = work_through(portions[0])
            for portion, other in others:
                results += _result(other) if other else work_through(portion)
            return results
        finally:
            has_ended = True


def _word(builder: Any, pointer: Any, like: Any) -> Any:
    return builder.bitcast(pointer, like.as_pointer())


@intrinsic
def _peek(_: Any, counter: Any) -> Any:
    """Read a counter atomically."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_word(builder, args[0], context.get_value_type(types.int64)), "acquire", 8)

    return types.int64(counter), build


@intrinsic
def _add(_: Any, counter: Any, amount: Any) -> Any:
    """Add to a counter atomically."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.atomic_rmw("add", _word(builder, args[0], args[1].type), args[1], "acq_rel")

    return types.void(counter, types.int64), build


@intrinsic
def _swap(_: Any, counter: Any, old: Any, new: Any) -> Any:
    """Set a counter to `new` atomically if it still holds `old`, and return whether it did."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = _word(builder, args[0], args[1].type)
        return builder.extract_value(builder.cmpxchg(place, args[1], args[2], "acq_rel", "acquire"), 1)

    return types.boolean(counter, types.int64, types.int64), build


@inlined
def is_stopped(stop: Ints) -> bool:
    """Return whether the caller of `run_interruptibly` has given up. Under `run`, the flag is not set."""
    return bool(stop) and _peek(stop) != 0


@inlined
def _take_tasks(pool: ThreadPool, worker: int) -> int:
    """Run tasks until none waits, and return how many were run.

    A worker begins with its own portion, whose data its cache may hold.
    """
    finished = 0
    for step in range(pool.size):
        owner = (worker + step) % pool.size
        counter = pool.counters + (owner + 2) * _APART
        waiting = _peek(counter)
        while waiting > 0:
            # The job is read only after a task is won: until that task is done, it cannot be replaced.
            if _swap(counter, waiting, waiting - 1):
                call(pool.kernel, pool.state, pool.tasks * (owner + 1) // pool.size - waiting, worker)
                finished += 1
            waiting = _peek(counter)
    if finished:
        _add(pool.counters, finished)
    return finished


@Kernel
def _post(pool: ThreadPool, _: int, __: int) -> None:
    """Divide the pool's tasks among the workers, work on them too, and wait until all are done."""
    tasks = pool.tasks
    if tasks == 1 or pool.size == 1:
        for task in range(tasks):
            call(pool.kernel, pool.state, task, 0)
        return
    pool.counters[0] = 0
    for owner in range(pool.size):
        _add(
            pool.counters + (owner + 2) * _APART,
            tasks * (owner + 1) // pool.size - tasks * owner // pool.size,
        )
    _take_tasks(pool, 0)
    checks = 0
    while _peek(pool.counters) < tasks:
        checks += 1
        if checks > 8 * _SPINS:  # these checks are quicker, and the wait is for a task under way
            call(pool.yield_core, 0, 0, 0)


@inlined
def parallel_for(pool: ThreadPool, kernel: Any, state: Any, tasks: int) -> None:
    """Run `kernel(state, task, worker)` for each task, and return when all are done."""
    pool.kernel, pool.state, pool.tasks = kernel, address_of(state), tasks
    call(pool.post, pool, 0, 0)


@Kernel
def _serve(pool: ThreadPool, _: int, worker: int) -> None:
    """Take tasks as they are posted, until the call has ended and none has come for a while."""
    checks = 0
    while checks < _SPINS or _peek(pool.counters + _APART):
        checks = 0 if _take_tasks(pool, worker) else checks + 1
        if checks > _SPINS:
            call(pool.yield_core, 0, 0, 0)
