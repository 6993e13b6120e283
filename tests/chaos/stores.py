"""A Redis to abuse: one durable server, or a Sentinel group."""

import signal
import time
from contextlib import ExitStack

from tests.processes import RedisServer
from tests.waiting import until
from tracker.connection import connect_blocking


class OneRedis(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.server = self.enter_context(RedisServer(folder / "redis", durable=True))
        self.url = self.server.url

    def crash(self):
        self.server.kill()
        time.sleep(0.5)
        self.server.start()

    def freeze(self, seconds):
        freeze(self.server, seconds)


class SentinelGroup(ExitStack):
    def __init__(self, folder):
        super().__init__()
        first = self.enter_context(RedisServer(folder / "redis0", "repl-diskless-sync-delay 0", durable=True))
        following = (f"replicaof 127.0.0.1 {first.port}", "repl-diskless-sync-delay 0")
        self.servers = [
            first,
            *(
                self.enter_context(RedisServer(folder / f"redis{n}", *following, durable=True))
                for n in (1, 2)
            ),
        ]
        self._await_replicas(first)
        watching = (
            f"sentinel monitor leadhand 127.0.0.1 {first.port} 2",
            "sentinel down-after-milliseconds leadhand 1500",
            "sentinel failover-timeout leadhand 5000",
        )
        self.sentinels = [
            self.enter_context(RedisServer(folder / f"sentinel{n}", *watching)) for n in range(3)
        ]
        until(lambda: all(self._view(sentinel)["num-other-sentinels"] == 2 for sentinel in self.sentinels))
        self.url = f"redis+sentinel://{','.join(f'127.0.0.1:{s.port}' for s in self.sentinels)}/leadhand"

    def _view(self, sentinel):
        with connect_blocking(sentinel.url.removesuffix("/0")) as client:
            return client.sentinel_master("leadhand", return_responses=True)

    def _await_replicas(self, server):
        with connect_blocking(server.url) as client:
            until(lambda: str(client.info("replication")).count("online") == 2, 90)

    @property
    def primary(self):
        port = self._view(self.sentinels[0])["port"]
        return next(server for server in self.servers if server.port == port)

    def crash(self):
        """Kill the primary, with whatever its replicas have not had yet, and let Sentinel replace it."""
        former = self.primary
        former.kill()
        until(lambda: self.primary is not former, 60)
        self._rejoin(former)

    def _rejoin(self, server):
        with (server.log.parent / "redis.conf").open("a") as settings:
            settings.write(f"\nreplicaof 127.0.0.1 {self.primary.port}\n")
        server.start()
        self._await_replicas(self.primary)

    def freeze(self, seconds):
        freeze(self.primary, min(seconds, 0.5))


def freeze(process, seconds):
    process.signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.signal(signal.SIGCONT)
