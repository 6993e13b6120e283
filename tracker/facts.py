"""What PM tools have told us, shared by all processes: cached look-ups, and each tool's health."""

import msgspec

from tracker.connection import Redis
from tracker.scripts import Record, milliseconds


class Trouble(Record):
    integration: str
    detail: str


class Facts:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    async def get(self, name: str) -> str | None:
        value: str | None = await self._redis.get(f"lh:fact:{name}")
        return value

    async def put(self, name: str, value: str, seconds: float) -> None:
        await self._redis.set(f"lh:fact:{name}", value, px=milliseconds(seconds))

    async def hush(self, caller: str, seconds: float) -> None:
        """Have every worker make no call with this token for a while."""
        await self._redis.set(f"lh:hush:{caller}", 1, px=max(1, milliseconds(seconds)))

    async def outlook(self, caller: str) -> tuple[float, bool]:
        """For how many more seconds the token is hushed, and whether its last call failed."""
        async with self._redis.pipeline(transaction=False) as pipeline:
            left, troubled = await pipeline.pttl(f"lh:hush:{caller}").hexists("lh:trouble", caller).execute()
        return max(0, left) / 1000, troubled

    async def report(self, caller: str, trouble: Trouble | None) -> None:
        """Note that calls fail, or that they work again."""
        if trouble:
            await self._redis.hset("lh:trouble", caller, msgspec.json.encode(trouble))
        else:
            await self._redis.hdel("lh:trouble", caller)

    async def troubles(self) -> dict[str, Trouble]:
        found = await self._redis.hgetall("lh:trouble")
        return {name: msgspec.json.decode(value, type=Trouble) for name, value in found.items()}
