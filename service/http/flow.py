"""Holding back, or throwing away, what a client sends."""

import asyncio
from collections.abc import Sized

from uvicorn.protocols.http.flow_control import FlowControl


class Discarding(asyncio.Protocol):
    """For a connection that is closing: it ignores data until the client has sent it all."""

    def __init__(self, replaced: asyncio.Protocol) -> None:
        self._replaced = replaced

    def connection_lost(self, exc: Exception | None) -> None:
        self._replaced.connection_lost(exc)


class PipelineFlow(FlowControl):
    """It reads nothing while pipelined requests wait.

    uvicorn's own reads on after each reply, and so takes in requests faster than it answers them.
    """

    def __init__(self, transport: asyncio.Transport, pipeline: Sized) -> None:
        super().__init__(transport)
        self._pipeline = pipeline

    def resume_reading(self) -> None:
        if not self._pipeline:
            super().resume_reading()
