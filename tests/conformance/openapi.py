"""Check a stand-in's traffic against an OpenAPI description.

Each check returns its findings as sorted lines, so a test compares them with the ones it expects.
A request must be complete. A reply or webhook may omit fields, but may not invent or mistype one.
"""

import json
import re
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

SHARED = Path(__file__).resolve().parents[3] / "shared"


def check_exchanges(spec_path, exchanges, *, rewrite=lambda path: path):
    """Findings on (request, reply) pairs. `rewrite` turns a served path into the description's."""
    spec = _description(spec_path)
    return sorted({line for request, reply in exchanges for line in spec.exchange(request, reply, rewrite)})


def check_webhooks(spec_path, webhooks):
    """Findings on (name, payload) pairs, each name being a key of the description's `webhooks`."""
    spec = _description(spec_path)
    return sorted({f"{name}: {line}" for name, payload in webhooks for line in spec.webhook(name, payload)})


class _Description:
    def __init__(self, path):
        self.document = json.loads(Path(path).read_text())
        # `/issues/comments` must be tried before `/issues/{number}`.
        templates = sorted(self.document.get("paths", {}), key=lambda template: template.count("{"))
        self.paths = {template: re.compile(re.sub(r"\{[^}]+\}", "[^/]+", template)) for template in templates}
        self.components = {
            partial: {
                "schemas": {
                    name: self._json_schema(schema, partial)
                    for name, schema in self.document["components"]["schemas"].items()
                }
            }
            for partial in (False, True)
        }

    def exchange(self, request, reply, rewrite):
        path, method = rewrite(request.path), request.method.lower()
        template = next((name for name, pattern in self.paths.items() if pattern.fullmatch(path)), None)
        if not (operation := self.document["paths"].get(template, {}).get(method)):
            return [f"{request.method} {path}: not described"]
        lines = [*self._query(operation, request.query), *self._reply(operation, reply)]
        if request.json is not None or operation.get("requestBody", {}).get("required"):
            lines += self._body("request", operation.get("requestBody", {}), request.json, partial=False)
        return [f"{request.method} {template}: {line}" for line in lines]

    def webhook(self, name, payload):
        if not (hook := self.document["webhooks"].get(name)):
            return ["not described"]
        return self._body("payload", hook["post"]["requestBody"], payload, partial=True)

    def _query(self, operation, query):
        parameters = map(self._resolve, operation.get("parameters", []))
        known = {parameter["name"]: parameter for parameter in parameters if parameter["in"] == "query"}
        yield from (f"unknown parameter {name}" for name in query.keys() - known.keys())
        for name, parameter in known.items():
            if name in query:
                value = _typed(query[name], self._resolve(parameter["schema"]).get("type"))
                yield from self._misfits(f"parameter {name}", parameter["schema"], value, partial=False)
            elif parameter.get("required"):
                yield f"missing parameter {name}"

    def _reply(self, operation, reply):
        response = operation["responses"].get(str(reply.status))
        if response is None:
            # Descriptions list few of the errors that a service gives.
            return [f"status {reply.status} is not described"] if reply.status < 300 else []
        if reply.json is None or reply.status >= 300:
            return []
        return self._body("reply", self._resolve(response), reply.json, partial=True)

    def _body(self, what, described, value, *, partial):
        if not (content := described.get("content", {}).get("application/json")):
            return [f"{what} has a body, but none is described"]
        return list(self._misfits(what, content.get("schema", {}), value, partial=partial))

    def _misfits(self, what, schema, value, *, partial):
        whole = {**self._json_schema(schema, partial), "components": self.components[partial]}
        for error in Draft202012Validator(whole).iter_errors(value):
            cause = best_match([error])
            place = re.sub(r"\[\d+\]", "[]", cause.json_path)
            yield f"{what} {place}: {cause.message[-200:]}"

    def _resolve(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self._resolve(self.document["components"][kind][name])

    def _json_schema(self, schema, partial, *, closed=True):
        """OpenAPI's dialect as JSON Schema, with objects closed to the fields that they don't name."""
        if not isinstance(schema, dict):
            return schema
        result = {key: value for key, value in schema.items() if key != "oneOf"}
        if partial:
            result.pop("required", None)
        for key in {"items", "additionalProperties"} & schema.keys():
            result[key] = self._json_schema(schema[key], partial)
        if fields := schema.get("properties"):
            result["properties"] = {name: self._json_schema(field, partial) for name, field in fields.items()}
            if closed:
                result.setdefault("additionalProperties", False)
        # With fields omitted, several branches of a `oneOf` can fit.
        if branches := schema.get("oneOf") or schema.get("anyOf"):
            result["anyOf"] = [self._json_schema(part, partial, closed=not fields) for part in branches]
        if len(parts := schema.get("allOf", [])) == 1:
            result["allOf"] = [self._json_schema(parts[0], partial)]
        elif parts:
            result["allOf"] = [
                self._json_schema(self._resolve(part), partial, closed=False) for part in parts
            ]
        return {"anyOf": [result, {"type": "null"}]} if schema.get("nullable") else result


_description = cache(_Description)


def _typed(text, kind):
    """A query parameter as the value that its schema describes."""
    if kind == "array":
        return text.split(",")
    if kind == "integer" and text.removeprefix("-").isdecimal():
        return int(text)
    return {"true": True, "false": False}.get(text.lower(), text) if kind == "boolean" else text
