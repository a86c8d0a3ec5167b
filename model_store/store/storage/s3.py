"""The requests to S3, and their failures in plain words.

obstore's own messages are never passed on. They quote the server's reply, and AWS's reply to a bad
signature holds the access key and the session token.
"""

import contextlib
import errno
import importlib.util
import os
import re
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from model_store.errors import StoreError
from model_store.store.storage.contract import Entry, Stamped
from model_store.wording import needs_extra

_BUCKET = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
_ENDPOINT = re.compile(r"(?i)https?://([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?(/[\w./~-]*)?", re.ASCII)
_ENDPOINTS = "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"  # the first that is set
_SETTINGS = {
    "access_key_id": "AWS_ACCESS_KEY_ID",
    "secret_access_key": "AWS_SECRET_ACCESS_KEY",
    "session_token": "AWS_SESSION_TOKEN",
    "region": "AWS_REGION",
}
_STATUS, _CODE = re.compile(r"status code: (\d{3})"), re.compile(r"<Code>([A-Za-z.]{1,60})</Code>")
_FOR_CREDENTIALS = re.compile(
    r"/latest/(api/token|meta-data)|Missing (AccessKeyId|SecretAccessKey)"
)

# A large file may take as long as it needs, while its bytes keep coming.
_TIMEOUTS = {"timeout": "24h", "read_timeout": "20s", "connect_timeout": "5s"}
_RETRIES: Any = {"max_retries": 4, "retry_timeout": timedelta(seconds=10)}
_PART_BYTES, _MOST_PARTS, _PARTS_AT_ONCE = 2**23, 10_000, 4

Result = TypeVar("Result")

NO_CONDITIONS = (
    "this S3 server does not support conditional writes (If-Match and If-None-Match), without "
    "which one writer could undo another; upgrade it, or keep the store in a folder"
)


class Client:
    """For the objects under one prefix. A missing object is a `FileNotFoundError`."""

    def __init__(self, url: Path) -> None:
        bucket, *folders = url.parts[1:] or [""]
        if not _BUCKET.fullmatch(bucket):  # it is not quoted, since it may be a password
            raise StoreError("a store's URL is s3://BUCKET/PREFIX; keys go in the AWS_* variables")
        self.url, self.endpoint = "/".join(["s3:/", bucket, *folders]), _find_endpoint()
        if importlib.util.find_spec("obstore") is None:
            raise StoreError(needs_extra("S3", "obstore", "s3"))
        from obstore import exceptions
        from obstore.store import S3Store

        self._errors, settings = exceptions, _read_settings()
        options: Any = _TIMEOUTS | {"allow_http": self.endpoint.lower().startswith("http:")}
        options |= _read_certificates()
        if self.endpoint:
            settings |= {"endpoint": self.endpoint, "aws_endpoint_url_s3": self.endpoint}
        try:
            with self._explaining():
                self._store = S3Store(
                    bucket, prefix="/".join(folders) or None, client_options=options,
                    retry_config=_RETRIES, **settings,
                )  # fmt: skip
        except ValueError:
            raise StoreError(f"{self.url}: S3 cannot have such a prefix; choose another") from None

    def get(self, name: str, known: Stamped | None = None) -> Stamped | None:
        """A small object, or None. If it is still the `known` one, no body is sent."""
        options: Any = {"if_none_match": known.stamp} if known else {}
        with contextlib.suppress(FileNotFoundError), self._explaining():
            try:
                result = _waiting(lambda: self._store.get(name, options=options))
            except self._errors.NotModifiedError:
                return known
            stamp = result.meta["e_tag"] or ""
            return Stamped(bytes(_waiting(result.bytes)), stamp)
        return None

    def put_if(self, name: str, data: bytes, old: Stamped | None) -> Stamped | None:
        """Write a small object, if it is still `old`. None if it is not."""
        mode: Any = {"e_tag": old.stamp} if old else "create"
        with contextlib.suppress(FileNotFoundError), self._explaining():
            try:
                written = _waiting(lambda: self._store.put(name, data, mode=mode))
                return Stamped(data, written["e_tag"] or "")
            except (self._errors.AlreadyExistsError, self._errors.PreconditionError):
                pass
        found = self.get(name)  # a write whose reply was lost is sent again, and then refused
        return found if found and found.data == data else None

    def head(self, name: str) -> Entry:
        with self._explaining():
            return _entry_of(_waiting(lambda: self._store.head(name)))

    def download(self, name: str) -> Iterator[memoryview]:
        with self._explaining():
            chunks = iter(_waiting(lambda: self._store.get(name)).stream(_PART_BYTES))
            while (chunk := _waiting(lambda: next(chunks, None))) is not None:
                yield memoryview(chunk)

    def upload(self, name: str, path: Path) -> None:
        part = max(_PART_BYTES, path.stat().st_size // _MOST_PARTS + 1)
        with self._explaining():
            _waiting(
                lambda: self._store.put(name, path, chunk_size=part, max_concurrency=_PARTS_AT_ONCE)
            )

    def list(self, folder: str) -> dict[str, Entry]:
        with self._explaining():
            return {
                one["path"]: _entry_of(one) for one in _waiting(self._store.list(folder).collect)
            }

    def delete(self, names: Collection[str]) -> None:
        with self._explaining():
            _waiting(lambda: self._store.delete(list(names)))

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (self._errors.BaseError, OSError, NotImplementedError) as error:
            if isinstance(error, FileNotFoundError) and "NoSuchBucket" not in str(error):
                raise FileNotFoundError(errno.ENOENT, "the bucket has no such object") from None
            raise StoreError(f"{self.url}: {self._explain(error)}") from None

    def _explain(self, error: Exception) -> str:
        text, server = str(error), self.endpoint or "S3"
        status, code = ((found.findall(text) or [""])[0] for found in (_STATUS, _CODE))
        answer = " ".join(filter(None, [status, code]))
        if code == "NoSuchBucket":
            return f"{server} has no such bucket; make it first"
        if _FOR_CREDENTIALS.search(text):
            return "found no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        if status == "501" or isinstance(
            error, NotImplementedError | self._errors.NotSupportedError
        ):
            return NO_CONDITIONS
        if "redirect" in text or code == "AuthorizationHeaderMalformed":
            return "the bucket is in another region; set AWS_REGION to that"
        if status in ("401", "403") or code.endswith(("Token", "TokenId")):
            return (
                f"{server} refused access ({answer}); check the credentials in the AWS_* "
                "variables, and what they are allowed to do"
            )
        if status:
            return f"{server} answered {answer}"
        return f"cannot reach {server}, or the connection broke; check AWS_ENDPOINT_URL and retry"


def _waiting(request: Callable[[], Result]) -> Result:
    """It runs on another thread, since Python attends to Ctrl-C only between calls."""
    outcome = Future[Result]()

    def send() -> None:
        try:
            outcome.set_result(request())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=send, daemon=True).start()
    return outcome.result()


def _entry_of(meta: Any) -> Entry:
    return Entry(meta["size"], meta["last_modified"])


def _find_endpoint() -> str:
    """Empty for AWS's own. obstore would panic at one that is no URL."""
    for variable in _ENDPOINTS:
        if endpoint := os.environ.get(variable, "").strip():
            if not _ENDPOINT.fullmatch(endpoint):
                raise StoreError(f"{variable} must be a plain URL, such as https://minio.lan:9000")
            return endpoint.rstrip("/")
    return ""


def _read_settings() -> dict[str, Any]:
    """obstore reads the rest itself. A secret from a file often ends in a newline."""
    settings = {}
    for name, variable in _SETTINGS.items():
        if value := os.environ.get(variable, "").strip():
            if not (value.isascii() and value.isprintable()):
                raise StoreError(f"{variable} must be one line of plain text")
            settings[name] = value
    return settings


def _read_certificates() -> dict[str, bytes]:
    """obstore does not know this variable of AWS's."""
    if not (path := os.environ.get("AWS_CA_BUNDLE")):
        return {}
    try:
        return {"root_certificate": Path(path).read_bytes()}
    except OSError as error:
        raise StoreError(f"AWS_CA_BUNDLE: cannot read {path}: {error.strerror}") from None
