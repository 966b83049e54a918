"""Sending requests from the client to the workers, and recovering when one of them is lost."""

import pickle
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any
from uuid import uuid4

import numpy as np
from distributed import futures_of

from glassboost.data.dataset import Roles
from glassboost.errors import ClusterError, DataError
from glassboost.training.cluster.all_reduce import AllReduce
from glassboost.training.cluster.waiting import POLL_SECONDS, WORKER_LOST, wait_for, worker_addresses

RECOVERIES = 3  # in a row, with no answer between them
FAN_OUT = 4  # actors below each one; it receives that many histograms of each node


class Workers:
    """The workers that have the rows, each of which runs an `AllReduce` actor beside its partitions.

    `frames` are the training table and any validation table. When a worker is lost, new actors start on the
    others and repeat the established steps, and the request is sent again.
    """

    def __init__(self, client: Any, frames: list[Any], roles: Roles, drop_missing_target: bool) -> None:
        self._client, self._frames, self._reading = client, frames, (roles, drop_missing_target)
        self.lengths: list[list[int]] = []  # of each table's partitions
        self.recoveries = 0
        self._actors: dict[str, Any] = {}  # the futures, by address; the first is the top of the tree
        self._established: dict[str, Callable[[], tuple[Any, ...]]] = {}

    def ask(self, step: str, *args: Any) -> Any:
        """Call a method of every `Partitions`, and sum the answers."""
        return self._call_with_recovery("ask", step, *args)

    def establish(self, step: str, args: Callable[[], tuple[Any, ...]]) -> Any:
        """Do as `ask` does, and repeat the step after any recovery, with what `args` then returns.

        Establishing a step again drops the steps that followed it the last time.
        """
        while step in self._established:
            self._established.popitem()
        answer = self.ask(step, *args())
        self._established[step] = args
        return answer

    def train(self, rounds: int) -> Any:
        """Have the top actor train some rounds, and return the result of `Driver.train`."""
        return self._call_with_recovery("train", rounds)

    def close(self) -> None:
        """Free the workers' memory."""
        self._established.clear()
        self._cancel_actors()

    def _cancel_actors(self) -> None:
        actors, self._actors = list(self._actors.values()), {}
        with suppress(OSError, RuntimeError, CancelledError):  # the scheduler may be what was lost
            self._client.cancel(actors)

    def _call_with_recovery(self, *request: Any) -> Any:
        """Send a request to the top actor, and recover from the loss of workers until it is answered."""
        failures = 0
        while True:
            try:
                if not self._actors:
                    self._start_actors()
                    for step, args in self._established.items():
                        self._call(self._top, "ask", step, *args())
                return self._call(self._top, *request)
            except WORKER_LOST as error:
                self._cancel_actors()
                if failures == RECOVERIES:
                    raise ClusterError(
                        f"The cluster lost a worker or its rows, and could not recover: {error}"
                    ) from error
                failures, self.recoveries = failures + 1, self.recoveries + 1
                time.sleep(POLL_SECONDS)  # for the scheduler to learn of it

    def _call(self, actor: Any, *request: Any) -> Any:
        """Send a request to one actor, and wait for its answer while every worker is alive."""
        try:
            answer = actor.call(pickle.dumps(request))
        except RuntimeError as error:  # how Dask says that it knows of the loss already
            raise ConnectionError(error) from error
        while not answer.done():
            with suppress(Exception):  # a timeout; any other error comes again below
                answer.result(POLL_SECONDS)
            if not answer.done():
                self._check_alive()
        try:
            return pickle.loads(answer.result())
        except OSError as error:
            raise ConnectionError(error) from error

    def _check_alive(self) -> None:
        if gone := self._actors.keys() - worker_addresses(self._client):
            raise ConnectionError(f"The worker at {min(gone)} is gone.")

    def _start_actors(self) -> None:
        """Start an actor beside each worker's partitions."""
        client = self._client
        tables = [_partitions(client, frame) for frame in self._frames]
        counts = [client.map(len, partitions) for partitions in tables]
        wait_for(client, [count for each in counts for count in each])
        lengths = client.gather(counts)
        if self.lengths and lengths != self.lengths:
            raise ClusterError("After the loss of a worker, the table came back with other rows.")
        self.lengths = lengths
        for name, each in zip(("table", "validation table"), lengths, strict=False):
            if not any(each):
                raise DataError(f"The {name} has no rows.")

        by_worker: dict[str, list[list[Any]]] = {}
        for table, partitions in enumerate(tables):
            homes, load, firsts = client.who_has(partitions), Counter[str](), np.cumsum([0, *lengths[table]])
            for index, partition in enumerate(partitions):
                if not homes.get(partition.key):
                    raise ConnectionError("A partition is gone.")
                if lengths[table][index]:
                    home = min(sorted(homes[partition.key]), key=load.__getitem__)
                    load[home] += lengths[table][index]
                    by_worker.setdefault(home, [[], []])[table].append([index, int(firsts[index]), partition])
        for address in sorted(by_worker):
            key = f"glassboost-{uuid4().hex}"
            args = key, not self._actors, by_worker[address], pickle.dumps(self._reading)
            self._actors[address] = client.submit(AllReduce, *args, key=key, workers=[address], actor=True)
        wait_for(client, list(self._actors.values()), self._check_alive)
        actors, listeners = client.gather(list(self._actors.values())), [None] * len(by_worker)
        for index in reversed(range(len(actors))):
            listeners[index] = self._call(actors[index], "join", listeners[index * FAN_OUT + 1 :][:FAN_OUT])
        self._top = actors[0]


def _partitions(client: Any, frame: Any) -> list[Any]:
    """Return a future for each partition of a Dask DataFrame.

    A persisted frame's own futures are used, since a new task might run on another worker and move the rows.
    """
    keys = getattr(frame.expr, "keys", None)
    persisted = {future.key: future for future in futures_of(frame)} if isinstance(keys, list) else {}
    if persisted and persisted.keys() == set(keys or ()):
        return [persisted[key] for key in keys or ()]
    return client.compute(frame.to_delayed())
