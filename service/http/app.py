"""The FastAPI app. It owns the cold routes and OpenAPI, and hands `/predict` straight on."""

from importlib.metadata import version
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.types import Receive, Scope, Send

from service.http import openapi
from service.http.endpoint import PredictEndpoint
from service.http.errors import CODES, Error, RefusalError, not_ready
from service.http.metrics import Metrics
from service.predictor import Predictor


class App(FastAPI):
    """It answers its probes at once, and `/predict` when `warm_up` has run."""

    def __init__(self, name: str, predictor: Predictor, max_body: int) -> None:
        super().__init__(
            title="Parabel",
            summary="Extreme classification with partitioned label trees.",
            version=version("parabel"),
            redoc_url=None,
            redirect_slashes=False,
            exception_handlers={404: _no_route, 405: _wrong_method},
        )
        self._name, self._predictor = name, predictor
        self._metrics = Metrics(name, predictor.model.info.model_id)
        self._predict = PredictEndpoint(name, predictor, self._metrics, max_body)
        self._add_cold_routes()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] == "/predict":
            await self._predict(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)

    def warm_up(self) -> None:
        self._predictor.warm_up()
        self._predict.ready = True

    def openapi(self) -> dict[str, Any]:
        is_new = self.openapi_schema is None
        document = super().openapi()
        if is_new:
            openapi.complete(document)
        return document

    def _add_cold_routes(self) -> None:
        alive = {200: openapi.response(openapi.Status, "The process answers.")}
        ready = {
            200: openapi.response(openapi.Status, "The model is loaded and warm."),
            503: openapi.response(Error, CODES["not_ready"][1]),
        }
        routes: list[tuple[str, Any, Any]] = [
            ("/models", self._models, {200: openapi.response(openapi.Models, "What is served.")}),
            ("/livez", self._livez, alive),
            ("/readyz", self._readyz, ready),
            ("/metrics", self._scrape, {200: {"content": {"text/plain": {}}}}),
        ]
        for path, handler, responses in routes:
            name = path.lstrip("/")
            self.get(
                path, name=name, operation_id=name, responses=responses, response_class=Response
            )(handler)
            self.head(path, include_in_schema=False)(handler)

    async def _models(self) -> Response:
        info = msgspec.structs.asdict(self._predictor.model.info)
        return _json(openapi.Models([openapi.ServedModel(**info, name=self._name)]))

    async def _livez(self) -> Response:
        return _json(openapi.Status("alive"))

    async def _readyz(self) -> Response:
        return _json(openapi.Status("ready")) if self._predict.ready else _refuse(not_ready())

    async def _scrape(self) -> Response:
        return Response(generate_latest(self._metrics.registry), media_type=CONTENT_TYPE_LATEST)


def _json(body: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(body), status, headers, "application/json")


def _refuse(refusal: RefusalError) -> Response:
    return _json(refusal.body, refusal.status, refusal.headers)


async def _no_route(request: Request, error: Exception) -> Response:
    return _refuse(RefusalError("not_found", "there is no such route; /docs lists them"))


async def _wrong_method(request: Request, error: Exception) -> Response:
    return _refuse(
        RefusalError("method_not_allowed", "this route takes GET", {"allow": "GET, HEAD"})
    )
