"""The parts of the OpenAPI document that FastAPI cannot see, made from the structs in use."""

from typing import Any

import msgspec

from model_store.model_file import ModelInfo
from service.http.encodings import JSON, MSGPACK
from service.http.errors import CODES, Error
from service.http.messages import PredictReply, PredictRequest

_REFERENCE = "#/components/schemas/{name}"
_PREDICT_ERRORS = ("malformed_body", "body_too_large", "invalid_request", "not_ready")


class ServedModel(ModelInfo):
    name: str


class Models(msgspec.Struct):
    models: list[ServedModel]


class Status(msgspec.Struct):
    status: str


def response(kind: type, description: str, *, msgpack: bool = False) -> dict[str, Any]:
    schema = {"schema": {"$ref": _REFERENCE.format(name=kind.__name__)}}
    encodings = (JSON, MSGPACK) if msgpack else (JSON,)
    content = {encoding.media_type.decode(): dict(schema) for encoding in encodings}
    return {"description": description, "content": content}


def complete(document: dict[str, Any]) -> None:
    """Add `/predict`, and the schemas that every route refers to."""
    kinds = (PredictRequest, PredictReply, Error, Models, Status)
    _, schemas = msgspec.json.schema_components(kinds, ref_template=_REFERENCE)
    for field in schemas[PredictRequest.__name__]["properties"].values():
        if "type" in field:
            field["type"] = [field["type"], "null"]
    document["components"] = {"schemas": schemas}
    request = response(PredictRequest, "The row, and the options.", msgpack=True)
    request["content"][JSON.media_type.decode()]["example"] = {"text": "cordless drill 18v", "k": 3}
    responses = {"200": response(PredictReply, "The best labels.", msgpack=True)}
    for code in _PREDICT_ERRORS:
        status, meaning = CODES[code]
        responses[str(status)] = response(Error, f"`{code}`: {meaning}", msgpack=True)
    operation = {
        "summary": "Rank the labels for one row",
        "operationId": "predict",
        "requestBody": request | {"required": True},
        "responses": responses,
    }
    document["paths"] = {"/predict": {"post": operation}} | document["paths"]
