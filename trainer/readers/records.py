"""A row from named cells, whether those are a JSON object's or a table's."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from model_store.errors import DataError
from model_store.pages import page_text
from model_store.strings import pack_strings
from model_store.text import normalise
from trainer.dataset import Dataset, list_labels
from trainer.readers.columns import Columns
from trainer.readers.reading import Chunk, Reading
from trainer.readers.row_labels import RowLabels, row_labels, split_cell

Record = tuple[bytes, RowLabels, str | None]  # the normalised text, the labels, and the id
NO_LABELS: RowLabels = ([], None)

_DOUBTFUL_WEIGHT = "`weight` beside lists of labels is not used; to use it, --weight-column weight"


def make_chunk(records: Sequence[Record]) -> Chunk:
    texts, lists, ids = zip(*records, strict=True) if records else ((), (), ())
    return Chunk(Dataset(pack_strings(texts), list_labels(lists)), list(ids))


def record_maker(
    path: Path, columns: Columns, separator: str | None, reading: Reading
) -> Callable[[Sequence[Any]], Record]:
    """With a `separator`, a string under the labels or the weights is a cell that holds a list."""
    text_places, html, label, weight, id = columns[:5]
    is_row_weight = reading.options.weight_column is not None

    def text_of(cells: Sequence[Any]) -> bytes:
        if len(text_places) == 1:
            text = _text(cells[text_places[0]])
        else:
            text = " ".join([_text(cells[place]) for place in text_places])
        if html is not None and cells[html] is not None and not text.strip():
            if not isinstance(cells[html], str):
                raise DataError(f'"html" must be a string, not {type(cells[html]).__name__}')
            text = page_text(cells[html])
        return normalise(text)

    def labelled(cells: Sequence[Any]) -> Record:
        labels = None if label is None else split_cell(cells[label], separator)
        weights = None if weight is None else cells[weight]
        if columns.is_weight_doubtful and not isinstance(weights, list | None):
            reading.report.note(path, _DOUBTFUL_WEIGHT)
            weights = None
        weights = split_cell(weights, separator)
        if is_row_weight and weights is not None and isinstance(labels, list):
            weights = weights if isinstance(weights, list) else [weights]
            weights = weights * len(labels) if len(weights) == 1 else weights
        return text_of(cells), row_labels(labels, weights), None

    def unlabelled(cells: Sequence[Any]) -> Record:
        return text_of(cells), NO_LABELS, None if id is None else _id(cells[id])

    return labelled if reading.labelled else unlabelled


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool) or not isinstance(cell, int | float | None):
        raise DataError(f'"text" must be a string, not {type(cell).__name__}')
    return "" if cell is None else str(cell)  # an export may write the text "501" as a number


def _id(cell: object) -> str | None:
    if isinstance(cell, str):
        try:
            cell.encode()
        except UnicodeError:
            raise DataError("the id is not valid Unicode") from None
        return cell
    if not isinstance(cell, int | float | None):
        kind = type(cell).__name__
        raise DataError(f"the id must be a string or a number, not {kind}; see --id-column")
    return None if cell is None else str(cell).removesuffix(".0")
