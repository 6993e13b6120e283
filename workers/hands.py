"""An agent's tool calls in one turn: each is journalled, counted and watched for a stall."""

from collections import Counter
from dataclasses import dataclass, field

from msgspec import Struct

from crew.actions import Actions
from crew.principal import Exposure, Forbidden, Invalid, Principal, write_id
from crew.views import shorten
from integrations.errors import Refused
from tracker.execution import DependencyCycle
from workers.failures import Breach
from workers.journal import Journal
from workers.prompting import as_json
from workers.tools import Comment, Tool

SAME_FAILURES = 3
REFUSALS = (Forbidden, Invalid, Refused, DependencyCycle)
"""What goes back to the model, which can try something else."""


class Used(Struct, omit_defaults=True):
    """One call and what came of it, short enough to show again."""

    tool: str
    arguments: str
    result: str
    failed: bool = False


class _Outcome(Struct):
    result: str
    failed: bool
    exposure: Exposure


@dataclass
class Hands:
    actions: Actions
    by: Principal
    journal: Journal
    record: list[Used] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    _unexplained: dict[str, str] = field(default_factory=dict)
    _failures: Counter[str] = field(default_factory=Counter)
    _writes: int = 0

    async def use(self, step: str, tool: Tool) -> Used:
        """The call with its whole result."""
        self._writes += tool.writes
        if self._writes > (most := self.actions.crew.config.guards.turn_writes):
            raise Breach("budget", f"The turn reached its budget of {most} writes.")
        outcome = await self.journal.step(step, _Outcome, lambda: self._run(step, tool))
        self.by.exposure = outcome.exposure
        done = Used(tool.name(), tool.model_dump_json(exclude_defaults=True), outcome.result, outcome.failed)
        self.add(done)
        target = f"{done.tool} {getattr(tool, 'issue', '')}"
        if tool.writes and done.failed:
            self._unexplained[target] = f"{done.tool} failed: {done.result}"
        elif tool.writes:
            self.written.append(f"{done.tool}({shorten(done.arguments, 160)}): {done.result}")
            self._unexplained.pop(target, None)
            if isinstance(tool, Comment):
                self._unexplained.clear()
        return done

    def add(self, done: Used) -> None:
        self.record.append(
            Used(done.tool, shorten(done.arguments, 1500), shorten(done.result, 1500), done.failed)
        )
        if done.failed:
            self._failures[done.tool + done.arguments] += 1
            if self._failures[done.tool + done.arguments] >= SAME_FAILURES:
                raise Breach("stall", f"The same call of `{done.tool[:50]}` failed {SAME_FAILURES} times.")

    @property
    def loose_end(self) -> str | None:
        """Why the turn can't be called done, whatever the model says."""
        if self._unexplained:
            return f"{' '.join(self._unexplained.values())} Put that right, or say so in a comment."
        return None if self.written else "Nothing has been written. Put your result in a comment."

    async def _run(self, step: str, tool: Tool) -> _Outcome:
        try:
            result = await tool.run(self.actions, self.by, write_id(self.journal.turn_id, step))
        except REFUSALS as refusal:
            return _Outcome(str(refusal), True, self.by.exposure)
        return _Outcome(result if isinstance(result, str) else as_json(result), False, self.by.exposure)
