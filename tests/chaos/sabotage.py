"""Runs `leadhand` with one protection taken out, to show that the chaos check can fail."""

import sys

from crew.routing import route
from gateway.cli import main
from tracker import scripts, writes


def forget_attempts():
    """Neither look for a write before repeating it, nor remove its twin afterwards."""
    route._twin = lambda scene, key: None
    intend = writes.Writes.intend

    async def forgetful(self, *arguments, **options):
        attempt = await intend(self, *arguments, **options)
        attempt.attempted = False
        return attempt

    writes.Writes.intend = forgetful


def open_the_gate():
    source = scripts.Script._source.func
    scripts.Script._source = property(lambda self: source(self).replace("open[#open + 1] = blocker", ""))


if __name__ == "__main__":
    {"forget_attempts": forget_attempts, "open_the_gate": open_the_gate}[sys.argv.pop(1)]()
    main()
