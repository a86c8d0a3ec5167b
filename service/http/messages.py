"""The request and reply of `/predict`, and how one becomes the other."""

from typing import Annotated

from msgspec import Meta, Struct

from model_store.errors import OptionError
from model_store.rows import MAX_WIDTH, Rows
from service.options import SearchOptions
from service.predictor import Answer, Predictor, Reason

DEFAULT_NAME = "default"


class PredictRequest(SearchOptions, frozen=True, kw_only=True):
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
    id: Annotated[str | None, Meta(description="Any string; it comes back in the reply.")] = None


class Prediction(Struct, gc=False):
    label: str
    score: Annotated[float, Meta(ge=0, le=1)]


class PredictReply(Struct, omit_defaults=True):
    model: str
    model_id: str
    predictions: Annotated[
        list[Prediction], Meta(description="Highest score first; ties by label number.")
    ]
    reason: Annotated[Reason | None, Meta(description="Why there are no predictions.")] = None
    id: Annotated[str | None, Meta(description="The request's, if it had one.")] = None


def check_row_fields(request: PredictRequest) -> None:
    is_sparse = request.indices is not None or request.values is not None
    if (request.text is not None) + is_sparse + (request.vector is not None) != 1:
        raise OptionError("give exactly one of `text`, `indices` with `values`, and `vector`")
    if (request.indices is None) != (request.values is None):
        raise OptionError("`indices` and `values` must be given together")


def request_row(request: PredictRequest, predictor: Predictor) -> Rows:
    if request.text is not None:
        return predictor.text(request.text)
    if request.vector is not None:
        return predictor.dense(request.vector)
    return predictor.sparse(request.indices, request.values)


def make_reply(name: str, model_id: str, answer: Answer, id: str | None = None) -> PredictReply:
    predictions = list(map(Prediction, answer.labels, answer.scores))
    return PredictReply(name, model_id, predictions, answer.reason, id)
