"""The event log (the latest 20,000) and the escalations that wait on a human."""

import msgspec

from tracker.connection import Redis
from tracker.scripts import Items, Record, Script


class LogEvent(Record, kw_only=True):
    id: str = ""
    """Its place in the log. It starts with the time, in epoch milliseconds."""
    type: str
    actor: str | None = None
    issue: str | None = None
    kind: str | None = None
    detail: str | None = None


class Escalation(Record, kw_only=True):
    id: str
    issue: str | None = None
    cause: str
    detail: str
    since: int


_publish = Script("publish", type(None))


class Events:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    async def publish(self, event: LogEvent) -> None:
        await _publish(self._redis, event)

    async def latest(self, most: int = 100, before: str | None = None) -> Items[LogEvent]:
        """Newest first."""
        found = await self._redis.xrevrange("lh:events", f"({before}" if before else "+", count=most)
        events = [
            msgspec.structs.replace(msgspec.json.decode(values["event"], type=LogEvent), id=id)
            for id, values in found
        ]
        return Items(items=events, total=await self._redis.xlen("lh:events"))

    async def escalations(self) -> list[Escalation]:
        """Oldest first."""
        found = [
            msgspec.json.decode(item, type=Escalation) for item in await self._redis.hvals("lh:escalations")
        ]
        return sorted(found, key=lambda escalation: (escalation.since, escalation.id))
