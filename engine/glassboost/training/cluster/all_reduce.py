"""Sending a request to every worker, and summing the answers.

The workers' actors form a tree: a request runs down it, and the answers add up on the way back. The client
calls only the top actor, so Dask's scheduler never stands between two steps of growing a tree.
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
    """The Dask actor on one worker, which holds its partitions and its links to other workers.

    What it takes and returns through Dask is pickled, since Dask takes lists apart and makes tuples of them.
    `call` is a coroutine because Dask has one thread for all of a worker's actors, in which two runs would
    wait for each other.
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
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="glassboost-all-reduce")
        weakref.finalize(self, _close, self._below)

    async def call(self, request: bytes) -> bytes:
        """Run the method that a pickled request names, with the rest of the request as its arguments."""
        method, *args = pickle.loads(request)
        return pickle.dumps(await asyncio.wrap_future(self._thread.submit(getattr(self, method), *args)))

    def join(self, below: list[Address]) -> Address | None:
        """Connect to the actors below, and return the address at which the one above can connect."""
        tls = self._worker.connection_args["ssl_context"] if self._is_encrypted else None
        self._below += [Link.to(address, tls, self._is_wanted) for address in below]
        if self._listener is None:
            return None
        self._thread.submit(self._serve, self._listener)
        return self._listener.address

    def ask(self, step: str, *args: Any) -> Any:
        """Call a method of the Partitions here and on all workers below, and return the sum of the answers.

        Arrays add, and lists join. An error leaves answers unread, so the actors cannot be used after one.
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
        """Train some rounds with this actor as the driver, and return the result of `Driver.train`."""
        if self._driver is None or self._driver.worker_state is not self._partitions.worker_state:
            self._driver = Driver(self._partitions.worker_state)
        return self._driver.train(lambda step, *args: self.ask(f"worker_state.{step}", *args), rounds)

    @property
    def _is_encrypted(self) -> bool:
        return self._worker.address.startswith(("tls:", "wss:"))

    def _serve(self, listener: Listener) -> None:
        """Answer the requests of the actor above, until the connection ends."""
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
