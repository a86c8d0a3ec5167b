"""`POST /predict`."""

from typing import cast

import msgspec

from service.http.encodings import JSON, Body, Encoding, decode_object
from service.http.messages import Outcome, PredictRequest, make_reply, parse_request, prepare
from service.http.metrics.families import PREDICT
from service.http.routes.route import Call, Exchange, Route, answer_of

_decode_plain = msgspec.json.Decoder(PredictRequest).decode


class PredictRoute(Route[Call]):
    name, takes_msgpack = PREDICT, True

    def __init__(self, max_filter: int) -> None:
        self._max_filter = max_filter

    def read(self, body: Body, exchange: Exchange) -> Call:
        request = decode_request(body, exchange.encoding, self._max_filter)
        return Call(request.model, None, [request], request.key, request.timeout_ms)

    def write(self, call: Call, outcomes: list[Outcome], exchange: Exchange) -> bytes:
        request = cast(PredictRequest, call.requests[0])
        reply = make_reply(*exchange.answered_by, answer_of(outcomes[0]), request.id)
        return exchange.reply_encoding.encode(reply)


def decode_request(body: Body, encoding: Encoding, max_filter: int) -> PredictRequest:
    """Decoding straight into the struct is several times as fast, but knows no null for a number,
    and cannot tell a broken body from a wrong field. The general way decides those.
    """
    if encoding == JSON:
        try:
            request = _decode_plain(body)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            pass
        else:
            return prepare(request, max_filter)
    return parse_request(decode_object(body, encoding, '{"text": "cordless drill"}'), max_filter)
