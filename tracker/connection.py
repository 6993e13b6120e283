"""Connections to one Redis or a Sentinel group, and the version of the data in it."""

from typing import Any, TypeAlias
from urllib.parse import unquote, urlsplit

import redis
import redis.asyncio
from redis.asyncio.retry import Retry as AsyncRetry
from redis.backoff import ConstantBackoff
from redis.retry import Retry

FORMAT = 1
"""The version of the stored data. A change to it comes with a migration in `ensure_format`."""

SENTINEL_SCHEME = "redis+sentinel"
_OPTIONS: dict[str, Any] = {"socket_timeout": 5, "socket_connect_timeout": 2, "max_connections": 4096}

Redis: TypeAlias = Any
"""The async client, with replies as text. Its own annotations are unions over all its options."""

StorageError = redis.RedisError


class NewerFormat(Exception):
    """The data was written by a later Leadhand."""


def connect(url: str) -> Redis:
    """`url` is a Redis URL, or `redis+sentinel://[:password@]host:port,host:port/group[/db]`."""
    return _client(redis.asyncio, url, AsyncRetry(ConstantBackoff(0.05), 1), decode_responses=True)


def connect_blocking(url: str) -> redis.Redis:
    """For the two users that are not async: RQ and the built-in board."""
    client: redis.Redis = _client(redis, url, Retry(ConstantBackoff(0.05), 1))
    return client


def _client(library: Any, url: str, retry: object, **options: object) -> Any:
    options |= _OPTIONS
    parts = urlsplit(url)
    if parts.scheme != SENTINEL_SCHEME:
        return library.Redis.from_url(url, retry=retry, **options)
    addresses = [urlsplit(f"//{address}") for address in parts.netloc.rpartition("@")[2].split(",")]
    group, _, database = parts.path.strip("/").partition("/")
    login = {
        "username": unquote(parts.username or "") or None,
        "password": unquote(parts.password or "") or None,
    }
    sentinels = library.Sentinel(
        [(address.hostname, address.port or 26379) for address in addresses],
        sentinel_kwargs={"socket_timeout": 1, "retry": retry, **login},
    )
    return sentinels.master_for(group, db=int(database or 0), retry=retry, **login, **options)


async def await_replica(client: Redis) -> None:
    """In a Sentinel group, return once a replica has all that was written so far, if there is a replica."""
    if not isinstance(client.connection_pool, redis.asyncio.SentinelConnectionPool):
        return
    if (await client.info("replication"))["connected_slaves"]:
        # WAIT covers only its own connection's writes, and so everything before this one.
        async with client.pipeline(transaction=False) as pipeline:
            _, replicas = await pipeline.incr("lh:tokens").wait(1, 2000).execute()
        if not replicas:
            raise redis.ConnectionError("No replica confirmed the write.")


async def ensure_format(client: Redis) -> None:
    """Stamp an empty database with today's format, and refuse one that we can't read."""
    found = await client.get("lh:format")
    if found is None:
        await client.set("lh:format", FORMAT, nx=True)
    elif int(found) > FORMAT:
        raise NewerFormat(
            f"This Redis holds data of format {int(found)}, and this Leadhand reads up to {FORMAT}. "
            "Upgrade Leadhand."
        )
