"""The settings that today's models refuse, and in what words, in each protocol."""

import json
from dataclasses import dataclass, field

from mocks import anthropic, ollama, openai, responses
from mocks.server import Response

PROTOCOLS = {
    "openai": (openai.PATH, openai.OK, openai.SCENARIOS["tools_ok"].stream),
    "openai-responses": (responses.PATH, responses.OK, responses.SCENARIOS["tools_ok"].stream),
    "anthropic": (anthropic.PATH, anthropic.OK, anthropic.SCENARIOS["tools_ok"].stream),
    "ollama": (ollama.PATH, ollama.OK, ollama.SCENARIOS["tools_ok"].stream),
}


def fields(body):
    """The settings of a request, without its prompt. Ollama has some under `options`."""
    prompt = ("messages", "input", "system")
    return {k: v for k, v in body.items() if k not in prompt} | body.get("options", {})


def has(name):
    return lambda body: name in fields(body)


def enforces(keyword):
    return lambda body: keyword in json.dumps(fields(body))


def forces(body):
    return body.get("tool_choice") not in (None, "auto", {"type": "auto"})


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def direct(message):
    return Response(
        {"type": "error", "error": {"type": "invalid_request", "message": message}}, 400
    )


def through_a_gateway(message):
    raw = json.dumps(direct(message).body)
    return Response(
        {"error": {"message": "Provider returned error", "metadata": {"raw": raw}}}, 400
    )


@dataclass
class Refusal:
    applies: object  # a function of the request's body
    response: Response
    settings: dict = field(default_factory=dict)
    choice: str | None = None

    def server(self, protocol, calls=True):
        path, text, tool_calls = PROTOCOLS[protocol]

        def respond(seen):
            if seen.path != path:
                return None
            if self.applies(seen.body):
                return self.response
            return tool_calls if calls and seen.body.get("tools") else text

        return respond


DEPRECATED = "`temperature` is deprecated for this model."
NO_FORCING = 'tool_choice: type "tool" and "any" are not supported for this model.'
TREE = record(children={"type": "array", "items": {"$ref": "#"}})
TAGS = record(tags={"type": "array", "items": {"type": "string"}, "uniqueItems": True})
FROST = record(degrees={"type": "number", "minimum": -40})
WIDE = record(**{f"f{n}": {"type": ["string", "null"]} for n in range(17)})
SCENARIOS = {
    "temperature": Refusal(has("temperature"), direct(DEPRECATED), {"temperature": 0}),
    "temperature_gateway": Refusal(
        has("temperature"), through_a_gateway(DEPRECATED), {"temperature": 1.2}
    ),
    "temperature_fixed": Refusal(
        has("temperature"), direct("invalid temperature: only 1 is allowed"), {"temperature": 0.2}
    ),
    "top_p": Refusal(has("top_p"), direct("`top_p` is deprecated."), {"extra": {"top_p": 0.9}}),
    "named_tool": Refusal(forces, direct(NO_FORCING), choice="lookup"),
    "any_tool_gateway": Refusal(forces, through_a_gateway(NO_FORCING), choice="required"),
    "recursive_schema": Refusal(enforces("$ref"), direct("Circular reference."), {"schema": TREE}),
    "unique_items": Refusal(
        enforces("uniqueItems"),
        through_a_gateway("output_config.format.schema: 'uniqueItems' is not supported"),
        {"schema": TAGS},
    ),
    "negative_bound": Refusal(
        enforces("-40"), direct("For 'number', 'minimum' is not supported"), {"schema": FROST}
    ),
    "many_unions": Refusal(enforces("f16"), direct("Too many union types."), {"schema": WIDE}),
}
