"""An agent's model calls in one turn: each is reserved against the budget, then journalled."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.usage import RequestUsage

from crew.config.schema import ModelSettings, Phase
from crew.crew import Crew
from crew.why import NO_MODEL
from tracker.budget import Amount, Budget, Limits
from tracker.connection import StorageError
from tracker.leases import Lease
from workers.calls import BadCall, C, Call, definition, parse
from workers.failures import Breach, DayIsSpent, ModelUnavailable
from workers.journal import Journal
from workers.models import REQUEST_SECONDS, Provider
from workers.prompting import as_json, render

TRIES = 3
"""For a model to give a decision that can be used."""
BYTES_A_TOKEN = 3
"""On the low side, so that a reservation is on the high side."""


@dataclass
class Mind:
    crew: Crew
    providers: Mapping[ModelSettings, Provider]
    budget: Budget
    lease: Lease
    journal: Journal

    def opening(self, prompt: str) -> list[ModelMessage]:
        """Who the agent is comes first and never varies, so that providers can cache it."""
        org, agent = self.crew.org, self.lease.agent
        identity = render(
            "identity",
            role=org.roles[agent],
            team=org.team_of(agent).name,
            manager=org.manager(agent),
            company=self.crew.config.name,
        )
        return [ModelRequest([UserPromptPart(prompt)], instructions=identity)]

    async def decide(
        self,
        step: str,
        phase: Phase,
        prompt: str,
        choices: Sequence[type[C]],
        check: Callable[[C], None] | None = None,
    ) -> C:
        """Have the model call one of `choices`. What `check` rejects with `BadCall` is sent back."""
        messages = self.opening(prompt)
        for attempt in range(TRIES):
            reply = await self.reply(f"{step}/{attempt}", phase, messages, choices, must_call=True)
            try:
                if len(reply.tool_calls) != 1:
                    raise BadCall(f"Call exactly one of: {', '.join(choice.name() for choice in choices)}.")
                decision = parse(reply.tool_calls[0], choices)
                if check:
                    check(decision)
                return decision
            except BadCall as error:
                problem = str(error)
            messages += answered(messages, reply, [problem] * len(reply.tool_calls), problem)
        raise Breach("stall", f"The model gave no usable decision in {TRIES} tries.")

    async def reply(
        self,
        step: str,
        phase: Phase,
        messages: list[ModelMessage],
        calls: Sequence[type[Call]],
        *,
        must_call: bool,
    ) -> ModelResponse:
        async def ask() -> str:
            tools = [definition(call) for call in calls]
            parameters = ModelRequestParameters(function_tools=tools, allow_text_output=not must_call)
            unavailable = ModelUnavailable(NO_MODEL.detail)
            for settings in self.crew.models_for(self.lease.agent, phase):
                try:
                    response = await self._request(self.providers[settings], messages, parameters)
                    return ModelMessagesTypeAdapter.dump_json([response]).decode()
                except ModelUnavailable as error:
                    unavailable = error
            raise unavailable

        (response,) = ModelMessagesTypeAdapter.validate_json(await self.journal.step(step, str, ask))
        assert isinstance(response, ModelResponse)
        if response.finish_reason == "length":
            raise Breach("budget", "The model's reply was cut off. Raise its `max_tokens`, or ask for less.")
        if response.finish_reason == "content_filter":
            raise Breach("llm_unavailable", "The model refused to answer.")
        return response

    async def _request(
        self, provider: Provider, messages: list[ModelMessage], parameters: ModelRequestParameters
    ) -> ModelResponse:
        guards = self.crew.config.guards
        limits = Limits(
            turn_tokens=guards.turn_tokens,
            issue_tokens=guards.issue_tokens,
            day_tokens=guards.day_tokens,
            day_dollars=guards.day_dollars,
        )
        # Under a small budget, room for one long reply must not be all that there is.
        longest = min(
            provider.settings.max_tokens, min(guards.turn_tokens, guards.issue_tokens, guards.day_tokens) // 4
        )
        schemas = [tool.parameters_json_schema for tool in parameters.function_tools]
        size = (len(ModelMessagesTypeAdapter.dump_json(messages)) + len(as_json(schemas))) // BYTES_A_TOKEN
        most = RequestUsage(input_tokens=size, output_tokens=longest)
        await self._reserve(provider.cost(most), limits)
        usage = RequestUsage(input_tokens=size)  # What a call that is cut short is taken to cost.
        try:
            response = await provider.request(
                messages, parameters, longest, cache=parameters.allow_text_output
            )
            usage.output_tokens = len(ModelMessagesTypeAdapter.dump_json([response])) // BYTES_A_TOKEN
            usage = response.usage if response.usage.input_tokens else usage  # Some servers report none.
            return response
        except (ModelUnavailable, Breach) as error:
            usage = most if isinstance(error, ModelUnavailable) and error.may_be_billed else RequestUsage()
            raise
        finally:
            with suppress(StorageError):  # The reservation is then charged in full.
                await self.budget.settle(self.lease, provider.cost(usage))

    async def _reserve(self, most: Amount, limits: Limits) -> None:
        while True:
            match await self.budget.reserve(self.lease, most, limits, REQUEST_SECONDS + 30):
                case "granted":
                    return
                case "crowded":
                    await asyncio.sleep(0.25)
                case "turn":
                    raise Breach("budget", f"The turn reached its budget of {limits.turn_tokens:,} tokens.")
                case "issue":
                    raise Breach("budget", f"The issue reached its budget of {limits.issue_tokens:,} tokens.")
                case "day":
                    raise DayIsSpent


def answered(
    messages: list[ModelMessage], reply: ModelResponse, results: list[str], otherwise: str = ""
) -> list[ModelMessage]:
    """A reply and the request that answers each of its calls or, if it made none, says `otherwise`."""
    first = messages[0]
    assert isinstance(first, ModelRequest)
    returns: list[ModelRequestPart] = [
        ToolReturnPart(call.tool_name, result, call.tool_call_id)
        for call, result in zip(reply.tool_calls, results, strict=True)
    ]
    return [reply, ModelRequest(returns or [UserPromptPart(otherwise)], instructions=first.instructions)]
