"""The `leadhand` command. Each group of commands is imported only when one of them runs."""

import sys
from importlib.metadata import version

from cyclopts import App, Parameter

from crew.config import ConfigError
from gateway.home import Failure

app = App(
    name="leadhand",
    help="Hand issues to AI agents in the PM tool that you already use.",
    version=lambda: version("leadhand"),
    default_parameter=Parameter(negative=()),
)

_COMMANDS = {
    "up": ("run:up", "Run everything: a private Redis, the gateway and a worker."),
    "demo": ("demo:demo", "Watch the whole flow on throw-away data, with no account or key."),
    "gateway": ("run:gateway", "Run one gateway."),
    "worker": ("run:worker", "Run one worker."),
    "route": ("payloads:route", "Say whom a saved payload would wake, and why."),
    "send": ("payloads:send", "Sign a saved payload and post it to the running gateway."),
    "status": (
        "inspect:status",
        "Show the agents, the integrations, today's spending and what needs a human.",
    ),
    "why": ("inspect:why", "Say why an issue is running or not."),
    "deliveries": ("inspect:deliveries", "List the latest webhooks and what became of each."),
    "replay": ("inspect:replay", "Route a kept delivery again."),
    "sync": ("inspect:sync", "Rebuild who is on what, and what blocks what, from the PM tools."),
    "task": ("tasks:app", "Create, show, assign, comment on, move and block issues."),
}
for order, (name, (target, summary)) in enumerate(_COMMANDS.items()):
    app.command(f"gateway.cli.{target}", name=name, help=summary, sort_key=order)


def main() -> None:
    try:
        app()
    except (Failure, ConfigError) as failure:
        sys.exit(str(failure))
