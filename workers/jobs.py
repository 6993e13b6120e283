"""RQ, used for wake-ups only. A job hands its lease to the event loop and is done.

So one RQ worker thread serves any number of turns, and a job that RQ loses costs one lease period.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import structlog
from redis import RedisError
from rq import Queue, SimpleWorker
from rq.exceptions import StopRequested
from rq.serializers import JSONSerializer
from rq.timeouts import BaseDeathPenalty

from tracker.connection import connect_blocking
from tracker.leases import LEASE_SECONDS, Lease

log = structlog.get_logger()

QUEUE = "leadhand"
WAIT_SECONDS = 1
"""Short waits for a job let the thread notice a failover."""

_thread = threading.local()


def wake(agent: str, subject: str, token: str) -> None:
    """The one job."""
    _thread.start_turn(Lease(agent, subject, token))


class _NoDeathPenalty(BaseDeathPenalty):
    """RQ's own needs the main thread, and no job takes long enough to need one."""

    def setup_death_penalty(self) -> None: ...

    def cancel_death_penalty(self) -> None: ...


class _StoppableQueue(Queue):
    @classmethod
    def dequeue_any(cls, *arguments: Any, **options: Any) -> Any:
        """RQ stops an idle worker with a signal, which a thread can't get."""
        if _thread.stopped.is_set():
            raise StopRequested
        return super().dequeue_any(*arguments, **options)


class _ThreadWorker(SimpleWorker):
    queue_class = _StoppableQueue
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
        self._client_id = 0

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
        self._worker = threading.Thread(target=self._work, args=(start_turn,), name="rq", daemon=True)
        self._worker.start()

    def stop(self) -> None:
        """Blocks until no more jobs are taken."""
        self._stopped.set()
        with suppress(RedisError):
            self._queue.connection.client_unblock(self._client_id)
        self._worker.join(WAIT_SECONDS + 1)
        self._queue.connection.close()

    def _work(self, start_turn: Callable[[Lease], object]) -> None:
        _thread.start_turn, _thread.stopped = start_turn, self._stopped
        with connect_blocking(self._redis_url) as connection:
            while not self._stopped.is_set():
                try:
                    self._client_id = connection.client_id()
                    # RQ waits for a job for `worker_ttl` less 15 seconds.
                    worker = _ThreadWorker(
                        [QUEUE],
                        connection=connection,
                        serializer=JSONSerializer,
                        worker_ttl=15 + WAIT_SECONDS,
                    )
                    worker.work(logging_level="CRITICAL")
                except RedisError as error:
                    log.warning("RQ lost Redis", error=str(error))
                self._stopped.wait(0.5)
