"""The request and reply of `/predict`."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct

from model_store.arrays import MAX_WIDTH
from model_store.errors import OptionError
from model_store.options import parse_options
from service.answers import Answer, Reason
from service.http.errors import Error
from service.options import SearchOptions

Outcome = Answer | Error  # of one row
ModelName = Annotated[str | None, Meta(description="Which served model; the first by default.")]
RequestId = Annotated[str | None, Meta(description="Any string; it comes back in the reply.")]


class PredictRequest(SearchOptions, frozen=True, kw_only=True, gc=False):
    """Give exactly one of `text`, `indices` with `values`, and `vector`. A `null` is absent."""

    text: Annotated[str | None, Meta(description="The row, for a model trained on text.")] = None
    indices: Annotated[
        list[Annotated[int, Meta(ge=0, lt=MAX_WIDTH)]] | None,
        Meta(description="The features of a sparse row, in any order. A repeat is summed."),
    ] = None
    values: Annotated[list[float] | None, Meta(description="One for each index.")] = None
    vector: Annotated[
        list[float] | None, Meta(description="A dense row, of exactly the model's width.")
    ] = None
    id: RequestId = None
    model: ModelName = None


class Prediction(Struct, gc=False):
    label: str
    score: Annotated[float, Meta(ge=0, le=1)]


Predictions = Annotated[
    list[Prediction], Meta(description="Highest score first; ties by label number.")
]
WhyEmpty = Annotated[Reason | None, Meta(description="Why there are no predictions.")]


class PredictReply(Struct, omit_defaults=True):
    model: str
    model_id: str
    predictions: Predictions
    reason: WhyEmpty = None
    id: RequestId = None


def parse_request(fields: Mapping[str, Any]) -> PredictRequest:
    request = parse_options(fields, PredictRequest)
    check_row_fields(request)
    check_id(request.id)
    return request


def check_row_fields(request: PredictRequest) -> None:
    is_sparse = request.indices is not None or request.values is not None
    if (request.text is not None) + is_sparse + (request.vector is not None) != 1:
        raise OptionError("give exactly one of `text`, `indices` with `values`, and `vector`")
    if (request.indices is None) != (request.values is None):
        raise OptionError("`indices` and `values` must be given together")


def check_id(id: str | None) -> None:
    """JSON can spell half of a surrogate pair, which no reply could hold."""
    try:
        if id is not None:
            id.encode()
    except UnicodeError:
        raise OptionError("`id` is not valid Unicode") from None


def predictions_of(answer: Answer) -> list[Prediction]:
    return list(map(Prediction, answer.labels, answer.scores))


def make_reply(name: str, model_id: str, answer: Answer, id: str | None = None) -> PredictReply:
    return PredictReply(name, model_id, predictions_of(answer), answer.reason, id)
