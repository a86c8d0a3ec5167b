"""The API key, which clients send as a bearer token. It is not a request's `key`."""

import hashlib
import hmac
import os

from model_store.errors import OptionError
from service.http.errors import RefusalError

_VARIABLE = "PARABEL_API_KEY"  # not a flag, since any user can read a process's arguments


class Key:
    def __init__(self, secret: bytes) -> None:
        self._digest = hashlib.sha256(secret).digest()

    def check(self, headers: dict[bytes, bytes]) -> None:
        """Digests are compared, so that the time shows neither the key's bytes nor its length."""
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        is_right = hmac.compare_digest(hashlib.sha256(given.strip()).digest(), self._digest)
        if not is_right or scheme.lower() != b"bearer":
            raise RefusalError("unauthorized", "send the key as `Authorization: Bearer KEY`")


def key_from_environment() -> Key | None:
    if _VARIABLE not in os.environ:
        return None
    secret = os.environ[_VARIABLE].strip()  # a secret from a file often ends in a newline
    if not secret or not secret.isprintable():
        raise OptionError(f"{_VARIABLE} must be one line of text; unset it to serve without a key")
    return Key(os.fsencode(secret))
