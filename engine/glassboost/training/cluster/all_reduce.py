"""The actor on each worker. Actors form a tree: a request runs down it, and answers add up on the way back.

The client calls the top one alone, so no scheduler stands between two steps of a tree.
"""

import asyncio
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from operator import attrgetter
from typing import Any

from distributed import get_worker
from distributed.comm import get_address_host
from distributed.core import Status

from glassboost.training.cluster.driver import Driver
from glassboost.training.cluster.link import Address, Link, Listener
from glassboost.training.cluster.partitions import Partitions


class AllReduce:
    """What it takes and gives through Dask is pickled, since Dask takes lists apart and makes tuples of them.

    Its methods are coroutines because Dask has one thread for all of a worker's actors, in which two runs
    would wait for each other.
    """

    def __init__(self, key: str, is_top: bool, partitions: Any, reading: bytes) -> None:
        self._worker = worker = get_worker()
        (table, validation), (roles, drop) = partitions, pickle.loads(reading)
        self._partitions = Partitions(table, validation, roles, drop, worker.state.nthreads)
        self._is_wanted = lambda: key in worker.state.actors and worker.status != Status.closed
        is_inside = worker.address.startswith("inproc:")  # such a cluster has no address on any network
        hosts = (
            "127.0.0.1" if is_inside else get_address_host(each)
            for each in (worker.listen_address, worker.address)
        )
        self._listener = None if is_top else Listener(*hosts)
        self._below: list[Link] = []
        self._driver: Driver | None = None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="glassboost-relay")
        weakref.finalize(self, _close, self._below)

    async def call(self, request: bytes) -> bytes:
        """Run the method that the request names, on the rest of it."""
        method, *args = pickle.loads(request)
        return pickle.dumps(await asyncio.wrap_future(self._thread.submit(getattr(self, method), *args)))

    def join(self, below: list[Address]) -> Address | None:
        """Connect to the actors below, and say where the one above can connect."""
        tls = self._worker.connection_args["ssl_context"] if self._is_encrypted else None
        self._below += [Link.to(address, tls, self._is_wanted) for address in below]
        if self._listener is None:
            return None
        self._thread.submit(self._serve, self._listener)
        return self._listener.address

    def ask(self, step: str, *args: Any) -> Any:
        """The sum of a method's answers, in this share and all below it. Arrays add, and lists join.

        An error leaves answers unread, so it is the end of these actors.
        """
        for link in self._below:
            link.send((step, *args))
        total = attrgetter(step)(self._partitions)(*args)
        for link in self._below:
            if isinstance(answer := link.receive(), Exception):
                raise answer
            total += answer
        return total

    def train(self, rounds: int) -> Any:
        if self._driver is None or self._driver.worker_state is not self._partitions.worker_state:
            self._driver = Driver(self._partitions.worker_state)
        return self._driver.train(lambda step, *args: self.ask(f"worker_state.{step}", *args), rounds)

    @property
    def _is_encrypted(self) -> bool:
        return self._worker.address.startswith(("tls:", "wss:"))

    def _serve(self, listener: Listener) -> None:
        tls = self._worker.security.get_listen_args("worker")["ssl_context"] if self._is_encrypted else None
        with suppress(ConnectionError), closing(listener.admit(tls, self._is_wanted)) as above:
            while True:
                request = above.receive()
                try:
                    answer = self.ask(*request)
                except Exception as error:
                    answer = error
                above.send(answer)
        _close(self._below)


def _close(links: list[Link]) -> None:
    for link in links:
        link.close()
