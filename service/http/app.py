"""The FastAPI app. It serves the GET routes and OpenAPI, and passes searches to an `Endpoint`."""

from functools import partial
from importlib.metadata import version
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.types import Receive, Scope, Send

from service.http import openapi
from service.http.auth import Key
from service.http.backlog import Backlog
from service.http.batcher import Batcher
from service.http.bodies import BodyReader
from service.http.endpoint import Endpoint, Shared
from service.http.errors import RefusalError
from service.http.metrics.exposition import expose
from service.http.metrics.meters import Meters
from service.http.models import Models
from service.http.offload import Offloader
from service.http.options import ServerOptions
from service.http.pool import Pool
from service.http.prediction_log.writer import PredictionLog
from service.http.protocol import Cycle, Protocol
from service.http.routes.batch import BatchRoute
from service.http.routes.cold import ColdRoute, cold_routes
from service.http.routes.infer import INFER_PATH, InferRoute
from service.http.routes.predict import PredictRoute
from service.roster import Roster


class App(FastAPI):
    """It answers its probes at once, and searches as its models become warm."""

    def __init__(
        self,
        models: Models,
        meters: Meters,
        roster: Roster,
        options: ServerOptions,
        api_key: Key | None,
        log: PredictionLog | None = None,
    ) -> None:
        super().__init__(
            title="Parabel",
            summary="Extreme classification with partitioned label trees.",
            version=version("parabel"),
            openapi_url=None,  # its routes for the schema and the docs know of no path prefix
            redirect_slashes=False,
            exception_handlers={404: self._no_route, 405: self._wrong_method},
        )
        pool = Pool(options.max_queue, options.max_wait)
        bodies, self.backlog = BodyReader(options), Backlog(options.max_unsent)
        batcher = Batcher(models, options.max_wait)
        shared = Shared(
            models, meters, api_key, bodies, batcher, pool, Offloader(), self.backlog, log
        )
        limits = options.max_batch, options.max_filter
        self._endpoints = {
            route.name: Endpoint(route, shared, options.max_body)
            for route in (PredictRoute(options.max_filter), BatchRoute(*limits, models.names[0]))
        }
        self._infer = Endpoint(InferRoute(*limits), shared, options.max_body)
        self._api_key = api_key
        self._cold = cold_routes(models, partial(expose, meters.table, roster))
        for cold in self._cold:
            self._add_cold_route(cold)
        self.add_route("/openapi.json", self._schema, include_in_schema=False)
        self.add_route("/docs", self._docs, include_in_schema=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._endpoint_at(scope["path"]) or super().__call__)(scope, receive, send)

    def shortcut(self, connection: Protocol, cycle: Cycle) -> bool:
        endpoint = self._endpoint_at(cycle.scope["path"])
        return endpoint is not None and endpoint.shortcut(connection, cycle)

    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            openapi.complete(super().openapi(), self._cold, has_key=self._api_key is not None)
        return self.openapi_schema or {}

    def _endpoint_at(self, path: str) -> Endpoint | None:
        return self._endpoints.get(path) or (self._infer if INFER_PATH.fullmatch(path) else None)

    def _add_cold_route(self, route: ColdRoute) -> None:
        async def answer(request: Request) -> Response:
            try:
                if not route.is_open:
                    self._check_api_key(request)
                reply = await route.handler(request)
            except RefusalError as refusal:
                return _refuse(refusal)
            return reply if isinstance(reply, Response) else _json(reply)

        self.add_route(route.path, answer, ["GET"], include_in_schema=False)

    async def _schema(self, request: Request) -> Response:
        """With `?relative`, the routes lie beside the document, wherever a proxy has put that.

        It is not the default, since a client that is generated from a copy has no such place.
        """
        servers = {"servers": [{"url": "."}]} if "relative" in request.query_params else {}
        return _json(self.openapi() | servers)

    async def _docs(self, _: Request) -> Response:
        return get_swagger_ui_html(openapi_url="openapi.json?relative", title="Parabel")

    async def _no_route(self, request: Request, error: Exception) -> Response:
        refusal = RefusalError("not_found", "there is no such route; /docs lists them")
        return self._refuse_route(request, refusal)

    async def _wrong_method(self, request: Request, error: Exception) -> Response:
        refusal = RefusalError("method_not_allowed", "this route takes GET", {"allow": "GET, HEAD"})
        return self._refuse_route(request, refusal)

    def _refuse_route(self, request: Request, refusal: RefusalError) -> Response:
        """A client without the API key gets 401, and so learns nothing of the routes."""
        try:
            self._check_api_key(request)
        except RefusalError as unauthorized:
            return _refuse(unauthorized)
        return _refuse(refusal)

    def _check_api_key(self, request: Request) -> None:
        if self._api_key is not None:
            self._api_key.check(dict(request.scope["headers"]))


def _json(body: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(body), status, headers, "application/json")


def _refuse(refusal: RefusalError) -> Response:
    return _json(refusal.body, refusal.status, refusal.headers)
