"""What a route that searches has to supply: how its requests are read, and its replies written."""

import math
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from msgspec import Struct

from service.engine.answers import Answer
from service.engine.routing import Timeout
from service.http.encodings import Body, Encoding, peek
from service.http.errors import Error, RefusalError
from service.http.messages import Outcome, PredictRequest

REQUEST_ID = b"x-request-id"  # the parser lets no line end or other control character into it


class Exchange(Struct):
    """One request's envelope, and what is known so far of its reply's."""

    path: str
    headers: dict[bytes, bytes]
    encoding: Encoding
    reply_encoding: Encoding
    started: float = 0.0  # by `time.perf_counter`
    reply_headers: list[tuple[bytes, bytes]] | None = None  # else only the encoding's type
    model: str | None = None  # the name that it is counted under, once the body has been read
    # The model's name, its id and its catalogue's, once it has been found.
    answered_by: tuple[str, str, str | None] = ("", "", None)
    model_ids: list[str] | None = None  # by row, if their keys do not all meet that model
    deadline: float = math.inf  # for its search to start
    arrived: float | None = None  # at this machine; it is looked up only if the request may wait

    def refuse(self, refusal: RefusalError) -> bytes:
        self.reply_headers = [(b"content-type", self.reply_encoding.media_type)]
        self.reply_headers += [(k.encode(), v.encode()) for k, v in refusal.headers.items()]
        return self.reply_encoding.encode(refusal.body)


class Call(Struct):
    """Rows to search with one served model. An error stands in for a row that could not be read."""

    model: str | None
    model_id: str | None
    requests: list[PredictRequest | Error]
    key: str | None  # of the rows that have none
    timeout_ms: float | None


class Timed(Struct):
    """All that `peek_timeout` reads of a body."""

    timeout_ms: Timeout = None


OwnCall = TypeVar("OwnCall", bound=Call)


class Route(ABC, Generic[OwnCall]):
    """`read` and `write` may raise a `RefusalError` or a `ParabelError`.

    `write` may run on any thread. `read` may run in another process, so it changes nothing.
    """

    name: str
    takes_msgpack: bool  # else its requests, replies and errors are JSON, whatever the headers say

    @abstractmethod
    def read(self, body: Body, exchange: Exchange) -> OwnCall: ...

    def peek_timeout(self, body: Body, exchange: Exchange) -> float | None:
        """A large body's `timeout_ms`, found without building the rest. None if it is wrong."""
        return peek(body, exchange.encoding, b"timeout_ms", Timed).timeout_ms

    @abstractmethod
    def write(self, call: OwnCall, outcomes: list[Outcome], exchange: Exchange) -> bytes: ...


def answer_of(outcome: Outcome) -> Answer:
    if isinstance(outcome, Error):
        raise RefusalError(outcome.code, outcome.error)
    return outcome
