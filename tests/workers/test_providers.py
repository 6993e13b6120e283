"""A whole turn through each provider's real SDK and wire format."""

import json

import pytest
from pydantic_ai.usage import RequestUsage

from crew.config.schema import ModelSettings
from gateway.starter import MODELS
from tests.stand_ins.server import Server, route
from workers.models import Provider

ARGUMENTS = {
    "plan": {"steps": ["Answer"], "criteria": ["Answered"]},
    "comment": {"issue": "board:TASK-1", "body": "Hello"},
    "done": {"summary": "Answered."},
}


class ModelApi(Server):
    def next_call(self, request, result_sign):
        """The tool to call, or `None` once there is a result."""
        offered = {tool["name"] for tool in request.json["tools"]}
        return None if result_sign in json.dumps(request.json) else next(iter(offered & set(ARGUMENTS)))

    @route("POST", "/v1/messages")
    def anthropic(self, request):
        name = self.next_call(request, "tool_result")
        block = {"type": "tool_use", "id": "toolu_1", "name": name, "input": ARGUMENTS.get(name)}
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": request.json["model"],
            "content": [block if name else {"type": "text", "text": "Done."}],
            "stop_reason": "tool_use" if name else "end_turn",
            "usage": {"input_tokens": 100, "cache_read_input_tokens": 1000, "output_tokens": 10},
        }

    @route("POST", "/v1/responses")
    def openai(self, request):
        name = self.next_call(request, "function_call_output")
        call = {
            "type": "function_call",
            "id": "fc_1",
            "call_id": "call_1",
            "name": name,
            "arguments": json.dumps(ARGUMENTS.get(name)),
        }
        text = {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": "Done.", "annotations": []}],
        }
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "status": "completed",
            "model": request.json["model"],
            "output": [call if name else text],
            "usage": {
                "input_tokens": 1100,
                "input_tokens_details": {"cached_tokens": 1000},
                "output_tokens": 10,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": 1110,
            },
        }


@pytest.mark.parametrize("name", MODELS.values())
async def test_a_turn_runs_and_is_priced_with_cache_reads_at_a_tenth(start, monkeypatch, name):
    with ModelApi() as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{api.url}/v1")
        monkeypatch.setattr("workers.models.OPENAI_URL", api.url)
        crew = start(
            None, lambda config: config.update(models={"default": {"model": name, "api_key": "the-key"}})
        )
        key = await crew.create(assignee="api")
        await crew.settled()
    spent = await crew.store.budget.spent_today()
    assert (await crew.comments(key), spent.tokens, spent.dollars > 0) == ([("api", "Hello")], 4 * 210, True)
    for request, _ in api.exchanges:
        assert ("the-key" in str(request.headers), "the-key" in json.dumps(request.json)) == (True, False)
        assert "You are @api" in json.dumps(request.json)


def test_a_key_in_the_environment_is_not_sent_to_another_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-key")
    provider = Provider(ModelSettings(model="openai:local", base_url="http://127.0.0.1:1/v1"))
    assert provider.model.client.api_key != "the-key"
    assert provider.cost(RequestUsage(input_tokens=1000)).dollars == 0
