"""The rows of a data file, as requests."""

from pathlib import Path
from typing import Any

from model_store.inputs.strings import Strings
from model_store.kernels.arrays import DenseRows
from parabel.cli.demo_shop import make_queries
from trainer.readers.files import read_file
from trainer.readers.options import ReadOptions

_MOST_ROWS = 10_000


def read_requests(path: Path | None) -> list[dict[str, Any]]:
    """The first rows, with text as the reader folds it. Without a file, the demo's queries."""
    if path is None:
        return [{"text": text} for text in make_queries(_MOST_ROWS)]
    rows = read_file(path, ReadOptions()).rows
    offsets = (rows if isinstance(rows, Strings) else rows.rows).offsets[: _MOST_ROWS + 1]
    spans = map(slice, offsets[:-1], offsets[1:])
    if isinstance(rows, Strings):
        return [{"text": rows.data[span].tobytes().decode()} for span in spans]
    if isinstance(rows.rows, DenseRows):
        return [{"vector": rows.rows.values[span].tolist()} for span in spans]
    _, indices, values = rows.rows
    return [{"indices": indices[span].tolist(), "values": values[span].tolist()} for span in spans]
