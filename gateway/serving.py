"""Runs a gateway or a worker in this process, until it is told to stop."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import structlog
import uvloop

from crew.config.load import load
from crew.services import Services
from gateway.home import SUPERVISED, Failure, Home
from tracker.connection import NewerFormat, StorageError


def run_gateway(home: Home, listener: socket.socket) -> None:
    import uvicorn  # noqa: PLC0415

    from gateway.app import create_app  # noqa: PLC0415

    async def serve() -> None:
        async with _process(home) as services:
            config = uvicorn.Config(
                create_app(services, home.ensure_token()),
                interface="asgi3",
                lifespan="off",
                ws="none",
                log_level="warning",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=65,
                timeout_graceful_shutdown=5,
            )
            structlog.get_logger().info("gateway started", port=listener.getsockname()[1])
            gc.freeze()
            await uvicorn.Server(config).serve([listener])

    # Uvicorn raises the signal that stopped it once more, which must not cut the clean-up short.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: None)
    uvloop.run(serve())


def run_worker(home: Home) -> None:
    from workers.worker import Worker  # noqa: PLC0415

    async def serve() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with _process(home) as services:
            await Worker(services, home.redis_url).run(stop)

    uvloop.run(serve())


@asynccontextmanager
async def _process(home: Home) -> AsyncIterator[Services]:
    _start_logging()
    crew = load(home.config, home.variables)
    try:
        services = Services(crew, home.redis_url)
    except ValueError:
        raise Failure(
            "LEADHAND_REDIS_URL is no Redis URL. Write it as redis://[:PASSWORD@]HOST:PORT/DB."
        ) from None
    try:
        await services.store.check()
    except NewerFormat as error:
        raise Failure(str(error)) from None
    except StorageError as error:
        structlog.get_logger().warning("Redis is away; trying on", error=str(error))
    if os.environ.get(SUPERVISED):
        asyncio.get_running_loop().add_reader(0, _leave_with_parent)
    try:
        yield services
    finally:
        with suppress(StorageError):
            await services.close()


def _leave_with_parent() -> None:
    asyncio.get_running_loop().remove_reader(0)
    signal.raise_signal(signal.SIGTERM)


def _start_logging() -> None:
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            # The default traceback shows local variables, which hold tokens.
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
            ),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
