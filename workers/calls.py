"""What a model can call: a decision or a tool is a class, and its docstring and fields are its schema."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition


class Call(BaseModel):
    @classmethod
    def name(cls) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()


C = TypeVar("C", bound=Call)


class BadCall(Exception):
    """The model's call can't be used. The message goes back to it."""


class _Terse(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@cache
def definition(call: type[Call]) -> ToolDefinition:
    schema = call.model_json_schema(schema_generator=_Terse)
    del schema["title"]
    return ToolDefinition(
        name=call.name(), description=schema.pop("description"), parameters_json_schema=schema
    )


def parse(part: ToolCallPart, offered: Iterable[type[C]]) -> C:
    by_name = {call.name(): call for call in offered}
    if part.tool_name not in by_name:
        raise BadCall(f"There is no `{part.tool_name}` here. Use one of: {', '.join(by_name)}.")
    try:
        return by_name[part.tool_name].model_validate_json(part.args_as_json_str())
    except ValidationError as errors:
        problems = (f"{'.'.join(map(str, error['loc']))}: {error['msg']}" for error in errors.errors())
        raise BadCall(f"Invalid arguments. {'; '.join(problems)}") from None
