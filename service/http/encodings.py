"""JSON and msgpack: which of them a request is in and asks for, and reading a body."""

import functools
import itertools
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import msgpack
import msgspec

from model_store.errors import OptionError
from model_store.options import parse_options
from service.http.errors import RefusalError
from service.http.messages import PredictRequest, check_row_fields


class Encoding(NamedTuple):
    name: str
    media_type: bytes
    decode: Callable[[bytes], Any]
    encode: Callable[[Any], bytes]


# Decoding holds the GIL, and a body of nothing but empty lists would hold it for a second.
_MOST_CONTAINERS = 1000
_TOO_MANY = f"it has over {_MOST_CONTAINERS} arrays and objects"
_JSON_STRING = re.compile(rb'(?s)"(?:[^"\\]++|\\.)*+"?')


def _decode_json(body: bytes) -> Any:
    if body.count(b"[") + body.count(b"{") > _MOST_CONTAINERS:
        structure = _JSON_STRING.sub(b"", body)
        if structure.count(b"[") + structure.count(b"{") > _MOST_CONTAINERS:
            raise ValueError(_TOO_MANY)
    return json.loads(body)


def _decode_msgpack(body: bytes) -> Any:
    turns = itertools.count(1)

    def counted(container: Any) -> Any:
        if next(turns) > _MOST_CONTAINERS:
            raise ValueError(_TOO_MANY)
        return container

    return msgpack.unpackb(body, list_hook=counted, object_hook=counted)


# Python's own JSON reader takes NaN, as Python clients write it, so that the error can name its
# field. msgpack's bounds every length by the size of the body.
JSON = Encoding("JSON", b"application/json", _decode_json, msgspec.json.encode)
MSGPACK = Encoding("msgpack", b"application/vnd.msgpack", _decode_msgpack, msgspec.msgpack.encode)

_BY_MEDIA_TYPE = {
    JSON.media_type: JSON,
    MSGPACK.media_type: MSGPACK,
    b"application/msgpack": MSGPACK,
    b"application/x-msgpack": MSGPACK,
}


@functools.lru_cache(maxsize=64)
def negotiate(content_type: bytes, accept: bytes) -> tuple[Encoding, Encoding]:
    """The encodings of a request and of its reply."""
    given = _BY_MEDIA_TYPE.get(content_type.partition(b";")[0].strip().lower(), JSON)
    qualities = {JSON: 0.001, MSGPACK: 0.001}  # the least that a client can write, short of "no"
    for offer in accept.lower().split(b","):
        media_type, *parameters = (part.strip() for part in offer.split(b";"))
        if media_type in _BY_MEDIA_TYPE:
            qualities[_BY_MEDIA_TYPE[media_type]] = _quality(parameters)
    return given, max((given, JSON, MSGPACK), key=qualities.__getitem__)


def _quality(parameters: list[bytes]) -> float:
    try:
        return next((float(item[2:]) for item in parameters if item.startswith(b"q=")), 1.0)
    except ValueError:
        return 1.0


def decode_request(body: bytes, encoding: Encoding) -> PredictRequest:
    try:
        fields = encoding.decode(body)
    except (ValueError, RecursionError) as error:
        problem = f"the body is not valid {encoding.name}: {str(error) or 'bad structure'}"
        raise RefusalError("malformed_body", problem[:200]) from None
    if not isinstance(fields, dict):
        raise OptionError('the body must be an object, such as {"text": "cordless drill"}')
    request = parse_options(fields, PredictRequest)
    check_row_fields(request)
    if request.id is not None and not request.id.isascii():
        try:
            request.id.encode()
        except UnicodeError:
            raise OptionError("`id` is not valid Unicode") from None
    return request
