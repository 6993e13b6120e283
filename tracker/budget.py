"""What model calls have cost, and what those in flight still may."""

from datetime import UTC, datetime
from typing import Literal

from tracker.connection import Redis
from tracker.leases import Lease, LeaseLost
from tracker.scripts import Record, Script, given, milliseconds

Verdict = Literal["granted", "crowded", "turn", "issue", "day"]
"""The limit that a call would pass. `crowded`: only if the calls in flight all cost their most."""


class Amount(Record):
    tokens: int
    dollars: float


class Limits(Record):
    turn_tokens: int
    issue_tokens: int
    day_tokens: int
    day_dollars: float


_spend: Script[Verdict | Literal["fenced"]] = Script("spend", Verdict | Literal["fenced"])


class Budget:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    async def reserve(self, lease: Lease, most: Amount, limits: Limits, seconds: float) -> Verdict:
        """Set aside the most that a call can cost. If not settled in `seconds`, all of it is charged."""
        request = given(lease=lease, day=_today(), most=most, limits=limits, patience=milliseconds(seconds))
        verdict = await _spend(self._redis, request)
        if verdict == "fenced":
            raise LeaseLost
        return verdict

    async def settle(self, lease: Lease, used: Amount) -> None:
        await _spend(self._redis, given(lease=lease, day=_today(), used=used))

    async def spent_today(self) -> Amount:
        tokens, dollars = await self._redis.hmget(f"lh:spend:{_today()}", ["tokens", "dollars"])
        return Amount(tokens=int(tokens or 0), dollars=float(dollars or 0))


def _today() -> str:
    return datetime.now(UTC).date().isoformat()
