"""Every error that the service answers with."""

from typing import Annotated

from msgspec import Meta, Struct

# Each code's status, and its meaning in OpenAPI.
CODES = {
    "malformed_body": (400, "The body is not JSON or msgpack."),
    "not_found": (404, "There is no such route."),
    "method_not_allowed": (405, "The route takes another method."),
    "body_too_large": (413, "The body is past the server's limit."),
    "invalid_request": (422, "A field is missing, unknown, of the wrong type or out of range."),
    "not_ready": (503, "The model is still warming up. Try again after `Retry-After` seconds."),
}


class Error(Struct):
    error: Annotated[str, Meta(description="What is wrong, naming the field.")]
    code: Annotated[str, Meta(extra_json_schema={"enum": list(CODES)})]


class RefusalError(Exception):
    """Raised to answer a request with an error."""

    def __init__(self, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = CODES[code][0]
        self.body = Error(message, code)
        self.headers = headers or {}


def not_ready() -> RefusalError:
    return RefusalError("not_ready", "the model is warming up", {"retry-after": "1"})
