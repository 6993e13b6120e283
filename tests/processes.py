"""Real Redis servers, gateways and workers, each a process that its test starts and ends."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import httpx
import yaml

from gateway import private_redis
from gateway.home import listen
from tests.waiting import until

TOKEN = "the-admins-token"
LEADHAND = [sys.executable, "-P", "-m", "gateway"]


def clean_environment(**variables):
    """Without the developer's keys, proxies and Leadhand settings."""
    foreign = ("LEADHAND_", "ANTHROPIC_", "OPENAI_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
    return {
        name: value for name, value in os.environ.items() if not name.upper().startswith(foreign)
    } | variables


def leadhand(*arguments, cwd, **variables):
    command = [*LEADHAND, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=clean_environment(**variables), capture_output=True, text=True, timeout=120
    )


class Process:
    def __init__(self, command, log, **options):
        self.command, self.log, self.options = command, log, options

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)
        return self

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.process.wait(30)

    def output(self):
        return self.log.read_text()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class RedisServer(Process):
    def __init__(self, folder, *settings, durable=False):
        folder.mkdir(exist_ok=True)
        self.port = private_redis.free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        lines = ["bind 127.0.0.1", f"port {self.port}", *settings]
        lines += ["appendonly yes", "appendfsync always"] if durable else []
        is_sentinel = any(line.startswith("sentinel") for line in settings)
        (folder / "redis.conf").write_text("\n".join(lines if is_sentinel else [*lines, 'save ""']) + "\n")
        command = [private_redis.find_server(), str(folder / "redis.conf"), *["--sentinel"] * is_sentinel]
        super().__init__(command, folder / "redis.log", cwd=folder)

    def start(self):
        super().start()
        until(lambda: private_redis.is_ready(self.url), explain=self.output)
        return self


class Gateway(Process):
    def __init__(self, log, **options):
        self.listener = listen("127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.http = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=30
        )
        descriptor = self.listener.fileno()
        super().__init__(
            [*LEADHAND, "gateway", "--fd", str(descriptor)], log, pass_fds=[descriptor], **options
        )

    def is_ready(self):
        assert self.process.poll() is None, self.output()
        with suppress(httpx.TransportError):
            return self.http.get("/healthz", timeout=0.5).is_success

    def get(self, path, **query):
        return self.http.get(f"/api/{path}".replace("#", "%23"), params=query).raise_for_status().json()

    def __exit__(self, *exc):
        super().__exit__(*exc)
        self.http.close()
        self.listener.close()


class Deployment(ExitStack):
    """Gateways and workers on one configuration."""

    def __init__(self, folder, config, redis_url, gateways=1, workers=1):
        super().__init__()
        (folder / "leadhand.yaml").write_text(yaml.safe_dump(config))
        self.folder = folder
        options = {
            "cwd": folder,
            "env": clean_environment(LEADHAND_REDIS_URL=redis_url, LEADHAND_TOKEN=TOKEN),
        }
        self.gateways = [Gateway(folder / f"gateway{n}.log", **options) for n in range(gateways)]
        self.workers = [
            Process([*LEADHAND, "worker"], folder / f"worker{n}.log", **options) for n in range(workers)
        ]
        self.gateway = self.gateways[0]

    def __enter__(self):
        with ExitStack() as starting:
            for process in self.gateways + self.workers:
                starting.enter_context(process)
            for gateway in self.gateways:
                until(gateway.is_ready, 60)
            until(lambda: self.gateway.get("status")["workers"] >= len(self.workers), 60, self.logs)
            self.push(starting.pop_all())
        return self

    def logs(self):
        return "\n".join(process.output()[-4000:] for process in self.gateways + self.workers)

    def is_idle(self):
        status = self.gateway.get("status")
        return not any(agent["inbox"] or agent["working_on"] for agent in status["agents"])
