"""`POST /v2/models/{name}/infer`, of the Open Inference Protocol."""

import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from model_store.errors import OptionError
from model_store.inputs.html import page_text
from model_store.options import parse_options
from service.engine.answers import Answer
from service.engine.options import SearchOptions
from service.engine.routing import MAX_TIMEOUT_MS, Routing
from service.http.encodings import JSON, Body, decode_object, peek
from service.http.errors import Error, batch_too_large
from service.http.messages import Outcome, PredictRequest, RequestId, check_lists, check_unicode
from service.http.metrics.families import INFER
from service.http.routes.route import Call, Exchange, Route, Timed, answer_of
from service.http.routes.tensors import BINARY_SIZE, Tensor, pack, read_texts, read_vectors

INFER_PATH = re.compile(r"/v2/models/([^/]+)(?:/versions/([^/]+))?/infer")
OUTPUTS = {"labels": ("BYTES", ""), "scores": ("FP32", 0.0)}  # each one's datatype and padding
FIELDS = "fields"  # one more, for a request that has that option: a JSON object for each label
BINARY_TYPE = "application/octet-stream"  # of JSON that binary tensors follow

_JSON_SIZE = b"inference-header-content-length"
_EXAMPLE = '{"inputs": [{"name": "text", "shape": [1], "datatype": "BYTES", "data": ["drill"]}]}'
# What Triton's, KServe's and MLServer's clients put in `parameters` of their own accord.
_NOT_OPTIONS = frozenset({"binary_data_output", "content_type", "headers", "priority", "timeout"})


class WantedOutput(Struct):
    name: Literal["labels", "scores", "fields"]
    parameters: dict[str, Any] | None = None


class InferRequest(Struct):
    inputs: Annotated[
        list[Tensor], Meta(min_length=1, max_length=1, description="`text`, `html` or `vector`.")
    ]
    id: RequestId = None
    parameters: Annotated[
        dict[str, Any] | None,
        Meta(
            description="The options of `/predict`, such as `k`. `where`, `max_per` and `fields` "
            "may be strings of JSON. Triton's `timeout` is `timeout_ms` in microseconds."
        ),
    ] = None
    outputs: list[WantedOutput] | None = None


class InferReply(Struct, omit_defaults=True):
    model_name: str
    model_version: Annotated[str, Meta(description="The model's id.")]
    outputs: Annotated[list[Tensor], Meta(description='Rows by k, padded with "" and 0.')]
    id: RequestId = None
    parameters: Annotated[
        dict[str, str] | None, Meta(description="`catalogue_id`, if the model has a catalogue.")
    ] = None


class _Timeouts(Timed):
    timeout: float | None = None


class _Peeked(Struct):
    parameters: _Timeouts = msgspec.field(default_factory=_Timeouts)


class _InferCall(Call):
    id: str | None
    k: int
    is_binary: dict[str, bool]  # by the names of the outputs that are wanted


class InferRoute(Route[_InferCall]):
    name, takes_msgpack = INFER, False

    def __init__(self, max_batch: int, max_filter: int) -> None:
        self._max_batch, self._max_filter = max_batch, max_filter

    def read(self, body: Body, exchange: Exchange) -> _InferCall:
        path = INFER_PATH.fullmatch(exchange.path)
        assert path is not None
        size = _json_size(body, exchange)
        fields = decode_object(body[:size], JSON, _EXAMPLE, self._max_batch)
        request = parse_options(fields, InferRequest)
        given = {k: v for k, v in (request.parameters or {}).items() if k not in _NOT_OPTIONS}
        routing = parse_options({k: given.pop(k, None) for k in Routing.__struct_fields__}, Routing)
        check_unicode(id=request.id, key=routing.key)
        options = parse_options({k: _unpacked(k, v) for k, v in given.items()}, SearchOptions)
        check_lists(options, self._max_filter)
        if options.explain:
            raise OptionError("`explain` has no output tensor; ask `/predict` or `/predict/batch`")
        rows = self._rows(
            request, body[size:], msgspec.structs.asdict(options) | {"id": request.id}
        )
        timeout_ms = _sooner(routing.timeout_ms, (request.parameters or {}).get("timeout"))
        wanted = _wanted(request, options)
        return _InferCall(
            path[1], path[2], rows, routing.key, timeout_ms, request.id, options.k, wanted
        )

    def peek_timeout(self, body: Body, exchange: Exchange) -> float | None:
        given = peek(body[: _json_size(body, exchange)], JSON, b"timeout", _Peeked).parameters
        return _sooner(given.timeout_ms, given.timeout)

    def _rows(
        self, request: InferRequest, binary: Body, options: dict[str, Any]
    ) -> list[PredictRequest | Error]:
        (tensor,) = request.inputs
        if tensor.shape[0] > self._max_batch:
            raise batch_too_large(self._max_batch)
        if tensor.name in ("text", "html"):
            read = page_text if tensor.name == "html" else str
            texts = read_texts(tensor, binary, (request.parameters or {}).get("content_type"))
            return [PredictRequest(text=read(text), **options) for text in texts]
        if tensor.name == "vector":
            return [PredictRequest(vector=row, **options) for row in read_vectors(tensor, binary)]
        raise OptionError("the input's `name` must be `text`, `html` or `vector`")

    def write(self, call: _InferCall, outcomes: list[Outcome], exchange: Exchange) -> bytes:
        answers = list(map(answer_of, outcomes))
        tensors, binary = [], []
        for name, is_binary in call.is_binary.items():
            datatype, padding = OUTPUTS.get(name, OUTPUTS["labels"])
            rows = [(_output(answer, name) + [padding] * call.k)[: call.k] for answer in answers]
            tensor = Tensor(name, [len(rows), call.k], datatype)
            # A row at a time, since encoding holds the GIL.
            if is_binary:
                binary.append(b"".join(pack(datatype, row) for row in rows))
                tensor.parameters = {BINARY_SIZE: len(binary[-1])}
            else:
                tensor.data = [msgspec.Raw(JSON.encode(row)[1:-1]) for row in rows]
            tensors.append(tensor)
        model, model_id, catalogue_id = exchange.answered_by
        parameters = {"catalogue_id": catalogue_id} if catalogue_id else None
        reply = JSON.encode(InferReply(model, model_id, tensors, call.id, parameters))
        if binary:
            content_type = (b"content-type", BINARY_TYPE.encode())
            exchange.reply_headers = [content_type, (_JSON_SIZE, b"%d" % len(reply))]
        return b"".join([reply, *binary])


def _sooner(timeout_ms: float | None, microseconds: object) -> float | None:
    """The shorter of ours and Triton's `timeout`, which is ignored unless it is over 0."""
    if type(microseconds) is bool or not isinstance(microseconds, int | float):
        return timeout_ms
    most = MAX_TIMEOUT_MS if timeout_ms is None else timeout_ms
    return microseconds / 1000 if 0 < microseconds < 1000 * most else timeout_ms


def _json_size(body: Body, exchange: Exchange) -> int:
    if _JSON_SIZE not in exchange.headers:
        return len(body)
    given = exchange.headers[_JSON_SIZE].strip()
    if not (given.isdigit() and len(given) < 20 and int(given) <= len(body)):
        raise OptionError("`Inference-Header-Content-Length` must be a size within the body")
    return int(given)


def _unpacked(name: str, value: Any) -> Any:
    """The protocol's own parameters are only strings, numbers and booleans."""
    if name not in ("where", "max_per", FIELDS) or not isinstance(value, str):
        return value
    if name == FIELDS and not value.lstrip().startswith("["):
        return [column.strip() for column in value.split(",")]
    try:
        return msgspec.json.decode(value)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise OptionError(f"`{name}` is a string, and not one of JSON") from None


def _output(answer: Answer, name: str) -> list[Any]:
    if name == FIELDS:
        return [JSON.encode(fields).decode() for fields in answer.fields or ()]
    return answer.labels if name == "labels" else answer.scores


def _wanted(request: InferRequest, options: SearchOptions) -> dict[str, bool]:
    by_default = (request.parameters or {}).get("binary_data_output", False)
    if not request.outputs:
        return dict.fromkeys([*OUTPUTS, *[FIELDS] * bool(options.fields)], by_default is True)
    if not options.fields and any(output.name == FIELDS for output in request.outputs):
        raise OptionError("the output `fields` needs the parameter `fields`, which names columns")
    return {
        output.name: (output.parameters or {}).get("binary_data", by_default) is True
        for output in request.outputs
    }
