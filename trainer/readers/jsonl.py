"""JSON Lines: `{"text": "...", "labels": ["a", "b"]}`."""

import json
from collections.abc import Iterable, Iterator
from json import JSONDecodeError
from pathlib import Path
from typing import Any, NoReturn

from model_store.errors import DataError
from model_store.strings import pack_strings
from model_store.text import normalise
from trainer.dataset import Dataset, name_labels
from trainer.readers.label_names import label_names
from trainer.readers.lines import Batch, line_error

_SHAPE = 'each line must be one object, such as {"text": "red shoes", "labels": ["shoes"]}'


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
                texts.append(_text(row.get("text")))
                lists.append(label_names(row.get("labels")))
            except DataError as error:
                raise line_error(path, number, str(error)) from None
            has_text, has_labels = has_text or "text" in row, has_labels or "labels" in row
            first_fields = first_fields or list(row)
        yield Dataset(pack_strings(texts), name_labels(lists))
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
    if "text" in row and "labels" in row:
        return row
    fields = {name.strip().lower(): value for name, value in row.items()}
    if "labels" not in fields and "label" in fields:
        fields["labels"] = fields["label"]
    return fields


def _text(text: object) -> bytes:
    if text is None:
        return b""
    if isinstance(text, bool) or not isinstance(text, str | int | float):
        raise DataError(f'"text" must be a string, not {type(text).__name__}')
    return normalise(str(text))  # an export may write the text "501" as a number
