"""Sends ready-made requests over keep-alive connections, as fast as they are answered."""

import asyncio
import time
from dataclasses import dataclass

import uvloop


@dataclass
class Run:
    seconds: float
    latencies: list

    def percentile(self, share):
        return sorted(self.latencies)[int(len(self.latencies) * share)]


def request(path, headers, body):
    lines = [f"POST {path} HTTP/1.1", "host: localhost", f"content-length: {len(body)}"]
    return (
        "\r\n".join([*lines, *(f"{name}: {value}" for name, value in headers.items()), "", ""]).encode()
        + body
    )


def send_all(port, requests, connections):
    """Every answer must be a 202 whose body is one flat JSON object."""
    waiting, latencies = iter(requests), []

    async def connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for message in waiting:
            sent = time.perf_counter()
            writer.write(message)
            answer = await reader.readuntil(b"}")
            latencies.append(time.perf_counter() - sent)
            assert answer.startswith(b"HTTP/1.1 202"), answer
        writer.close()

    async def run():
        started = time.perf_counter()
        await asyncio.gather(*(connection() for _ in range(connections)))
        return Run(time.perf_counter() - started, latencies)

    return uvloop.run(run())
