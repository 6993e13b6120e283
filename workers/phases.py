"""Plan, Execute, Review: how an agent works on an issue."""

from dataclasses import dataclass

from pydantic import Field
from pydantic_ai.messages import ToolCallPart

from integrations.model import Status
from workers.calls import BadCall, Call, parse
from workers.failures import Breach
from workers.hands import Hands, Used
from workers.mind import Mind, answered
from workers.prompting import render
from workers.tools import READ_AND_COMMENT, TOOLS, Comment, Tool, TransitionIssue


class Skip(Call):
    """Do nothing, because nothing here needs you."""

    reason: str


class Direct(Call):
    """Post your whole answer as a comment."""

    answer: str = Field(min_length=1)
    close: bool = Field(description="True only if the issue is yours and this finishes it.")


class Plan(Call):
    """Work with the tools."""

    steps: list[str]
    criteria: list[str] = Field(description="What must be true at the end.")


class Done(Call):
    """The criteria are met."""

    summary: str = Field(description="One line, for your own next turn.")


class SelfIterate(Call):
    """Another pass is needed."""

    note: str


@dataclass
class Work:
    mind: Mind
    hands: Hands
    key: str
    situation: str

    @property
    def tools(self) -> list[type[Tool]]:
        return READ_AND_COMMENT if self.hands.by.comment_only else TOOLS

    async def run(self, *, must_answer: bool) -> str:
        """Returns a summary. An assignment can't be skipped, or nobody would hear that it was."""
        passes, record = self.mind.crew.config.guards.passes, self.hands.record
        note, previous = None, None
        for number in range(passes):
            start = len(record)
            may_skip = not (must_answer or note)
            verdict = await self._pass(f"pass{number}", note, may_skip=may_skip)
            if isinstance(verdict, Skip):
                return f"Skipped. {verdict.reason}"
            note = verdict.note if isinstance(verdict, SelfIterate) else self.hands.loose_end
            if isinstance(verdict, Done) and not note:
                return verdict.summary
            if record[start:] == previous:
                raise Breach("stall", "Two passes in a row came to the same result.")
            previous = record[start:]
        raise Breach("max_iterations", f"The work was not done after {passes} passes.")

    async def _pass(self, step: str, note: str | None, *, may_skip: bool) -> Skip | Done | SelfIterate:
        names = [tool.name() for tool in self.tools]
        prompt = render("plan", situation=self.situation, record=self.hands.record, note=note, tools=names)
        choices: list[type[Skip | Direct | Plan]] = [Direct, Plan, Skip] if may_skip else [Direct, Plan]
        plan = await self.mind.decide(f"{step}/plan", "plan", prompt, choices)
        if isinstance(plan, Skip):
            return plan
        if isinstance(plan, Direct):
            return await self._answer(step, plan)
        await self._execute(step, plan)
        prompt = render("review", key=self.key, plan=dict(plan), record=self.hands.record)
        verdicts: list[type[Done | SelfIterate]] = [Done, SelfIterate]
        return await self.mind.decide(f"{step}/review", "review", prompt, verdicts)

    async def _answer(self, step: str, direct: Direct) -> Done:
        """Needs no review, since the engine sees for itself whether the writes happened."""
        hands = self.hands
        posted = await hands.use(f"{step}/answer", Comment(issue=self.key, body=direct.answer))
        closing = direct.close and not posted.failed and not hands.by.comment_only
        if closing and await self.mind.journal.step(f"{step}/own", bool, self._is_own):
            await hands.use(f"{step}/close", TransitionIssue(issue=self.key, status=Status.CLOSED))
            return Done(summary="Answered in a comment, and closed it.")
        return Done(summary="Answered in a comment.")

    async def _is_own(self) -> bool:
        return await self.hands.actions.tracker.get_agent(self.key) == self.hands.by.name

    async def _execute(self, step: str, plan: Plan) -> None:
        messages = self.mind.opening(
            render("execute", situation=self.situation, record=self.hands.record, plan=dict(plan))
        )
        rounds = self.mind.crew.config.guards.tool_rounds
        for round in range(rounds + 1):
            reply = await self.mind.reply(f"{step}/{round}", "execute", messages, self.tools, must_call=False)
            if not reply.tool_calls:
                return
            if round < rounds:
                results = [
                    await self._use(f"{step}/{round}.{n}", call) for n, call in enumerate(reply.tool_calls)
                ]
                messages += answered(messages, reply, results)
        raise Breach("max_iterations", f"The agent was still calling tools after {rounds} rounds.")

    async def _use(self, step: str, call: ToolCallPart) -> str:
        try:
            done = await self.hands.use(step, parse(call, self.tools))
        except BadCall as error:
            done = Used(call.tool_name, call.args_as_json_str(), str(error), failed=True)
            self.hands.add(done)
        return f"Failed: {done.result}" if done.failed else done.result
