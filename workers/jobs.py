"""RQ, used for wake-ups only. A job hands its lease to the event loop and is done.

So one RQ worker thread serves any number of turns, and a job that RQ loses costs one lease period.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

import structlog
from redis import RedisError
from rq import Queue, SimpleWorker
from rq.serializers import JSONSerializer
from rq.timeouts import BaseDeathPenalty

from tracker.connection import connect_blocking
from tracker.leases import LEASE_SECONDS, Lease

log = structlog.get_logger()

QUEUE = "leadhand"
_thread = threading.local()


def wake(agent: str, subject: str, token: str) -> None:
    """The one job."""
    _thread.start_turn(Lease(agent, subject, token))


class _NoDeathPenalty(BaseDeathPenalty):
    """RQ's own needs the main thread, and no job takes long enough to need one."""

    def setup_death_penalty(self) -> None: ...

    def cancel_death_penalty(self) -> None: ...


class _ThreadWorker(SimpleWorker):
    death_penalty_class = _NoDeathPenalty
    max_connection_wait_time = 1

    def _install_signal_handlers(self) -> None:
        """Signals are the event loop's."""

    def subscribe(self) -> None:
        """RQ's remote commands would act on the wrong thing: a turn outlives its job."""


class Jobs:
    def __init__(self, redis_url: str) -> None:
        self._redis_url = redis_url
        self._queue = Queue(QUEUE, connect_blocking(redis_url), serializer=JSONSerializer)
        self._stopped = threading.Event()

    def enqueue(self, leases: list[Lease]) -> int:
        """Blocks. Returns how many jobs now wait."""
        lifetimes: dict[str, Any] = {"ttl": int(LEASE_SECONDS * 2), "result_ttl": 0, "failure_ttl": 60}
        jobs = [
            Queue.prepare_data(wake, (lease.agent, lease.subject, lease.token), **lifetimes)
            for lease in leases
        ]
        self._queue.enqueue_many(jobs)
        return self._queue.count

    def serve(self, start_turn: Callable[[Lease], object]) -> None:
        """Take jobs in a thread until `stop`. `start_turn` is called from that thread."""
        threading.Thread(target=self._work, args=(start_turn,), name="rq", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _work(self, start_turn: Callable[[Lease], object]) -> None:
        _thread.start_turn = start_turn
        connection = connect_blocking(self._redis_url)
        while not self._stopped.is_set():
            try:
                # RQ blocks for `worker_ttl` less 15 seconds. Short waits let it notice a failover.
                worker = _ThreadWorker(
                    [QUEUE], connection=connection, serializer=JSONSerializer, worker_ttl=17
                )
                worker.work(logging_level="CRITICAL")
            except RedisError as error:
                log.warning("RQ lost Redis", error=str(error))
            time.sleep(0.5)
