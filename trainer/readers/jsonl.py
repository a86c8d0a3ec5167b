"""JSON Lines: `{"text": "...", "labels": ["a", "b"]}`."""

import json
from collections.abc import Iterable, Iterator
from json import JSONDecodeError
from pathlib import Path
from typing import Any, NoReturn

from model_store.errors import DataError
from model_store.pages import page_text
from model_store.strings import pack_strings
from model_store.text import normalise
from trainer.dataset import Dataset, list_labels
from trainer.readers.lines import Batch, line_error
from trainer.readers.row_labels import row_labels

_SHAPE = 'each line must be one object, such as {"text": "red shoes", "labels": ["shoes"]}'
_USUAL_FIELDS = frozenset({"id", "text", "html", "labels", "weights"})


def read_jsonl(path: Path, batches: Iterable[Batch]) -> Iterator[Dataset]:
    first_fields: list[str] | None = None
    has_text = has_labels = False
    for batch in batches:
        texts, lists = [], []
        for number, line in batch:
            if not line or line.isspace():
                continue
            try:
                row = _fields(line)
                texts.append(_text(row))
                lists.append(row_labels(row.get("labels"), row.get("weights")))
            except DataError as error:
                raise line_error(path, number, str(error)) from None
            has_text = has_text or "text" in row or "html" in row
            has_labels = has_labels or "labels" in row
            first_fields = first_fields or list(row)
        yield Dataset(pack_strings(texts), list_labels(lists))
    if first_fields is not None and not (has_text and has_labels):
        missing = "labels" if has_text else "text"
        found = repr(first_fields)[:100]
        raise DataError(f'{path}: no row has "{missing}" (the first has {found}); {_SHAPE}')


def _refuse_constant(name: str) -> NoReturn:
    raise DataError(f"{name} is not finite; write null for a value that is missing")


# Python's own reader takes half of a surrogate pair, which a text cut in mid-emoji ends in.
_decode = json.JSONDecoder(parse_constant=_refuse_constant).decode


def _fields(line: str) -> dict[str, Any]:
    try:
        row = _decode(line)
    except DataError:
        raise
    except (ValueError, RecursionError) as error:
        problem = (
            f"{error.msg}: column {error.colno}" if isinstance(error, JSONDecodeError) else error
        )
        is_array = line.lstrip().startswith("[")
        hint = "if the file is one array, `jq -c '.[]'` makes lines of it" if is_array else _SHAPE
        raise DataError(f"not valid JSON ({problem}); {hint}") from None
    if not isinstance(row, dict):
        raise DataError(_SHAPE)
    if row.keys() <= _USUAL_FIELDS:
        return row
    fields = {name.strip().lower(): value for name, value in row.items()}
    fields |= {name: row[name] for name in _USUAL_FIELDS & row.keys()}
    if "labels" not in fields and "label" in fields:
        return {"labels": fields["label"], "weights": fields.get("weight")} | fields
    if isinstance(fields.get("weight"), list):  # one number beside `labels` may be a product's mass
        return {"weights": fields["weight"]} | fields
    return fields


def _text(row: dict[str, Any]) -> bytes:
    text, html = row.get("text"), row.get("html")
    if html is not None and text in (None, ""):
        if not isinstance(html, str):
            raise DataError(f'"html" must be a string, not {type(html).__name__}')
        text = page_text(html)
    if text is None:
        return b""
    if isinstance(text, bool) or not isinstance(text, str | int | float):
        raise DataError(f'"text" must be a string, not {type(text).__name__}')
    return normalise(str(text))  # an export may write the text "501" as a number
