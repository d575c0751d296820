"""The OpenAPI description of `POST /v1/generate`, drawn from the runtime's own types."""

from typing import Any

import msgspec

from qgrun.options import options_schema
from qgrun.records import RECORD_SCHEMA
from qgrun.results import Failure, Result


def _inline(kind: type) -> dict[str, Any]:
    (schema,), definitions = msgspec.json.schema_components([kind], ref_template="{name}")

    def resolved(node: Any) -> Any:
        if isinstance(node, dict):
            node = definitions[node["$ref"]] if "$ref" in node else node
            return {key: resolved(value) for key, value in node.items() if key != "default"}
        return [resolved(item) for item in node] if isinstance(node, list) else node

    return dict(resolved(schema))


def _body(description: str, **properties: Any) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def generate_schema() -> dict[str, Any]:
    result = _inline(Result)
    del result["properties"]["extra"]  # a row holds those fields beside its own
    result["properties"]["choices"] = {}  # a record's own comes back as it was given
    refusals = {
        "400": "The body or an option is invalid.",
        "408": "The body arrived too slowly.",
        "413": "The request, its work or its reply is past a limit.",
        "500": "The backend failed.",
        "503": "The server is busy.",
    }
    records, results = ({"type": "array", "items": item} for item in (RECORD_SCHEMA, result))
    return {
        "requestBody": _body("", records=records, options=options_schema()) | {"required": True},
        "responses": {"200": _body("A row for each record and answer.", results=results)}
        | {status: _body(text, error=_inline(Failure)) for status, text in refusals.items()},
    }
