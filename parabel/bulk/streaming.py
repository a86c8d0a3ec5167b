"""Searching rows on every core while later ones are read, and earlier ones written."""

import contextlib
import itertools
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

from model_store.errors import DataError
from model_store.inputs.rows import Rows, slice_rows
from parabel.bulk.encoders import Encoder
from parabel.bulk.results import find_results
from service.engine.answers import Reason
from service.engine.options import SearchOptions
from service.engine.predictor import Predictor
from trainer.readers.data import within_width
from trainer.readers.files import describe_files, stream_files
from trainer.readers.reading import Reading
from trainer.runtime.threads import thread_pool

_SPAN_PREDICTIONS = 10_000
_SPANS_AHEAD = 4  # for each thread

Outcomes = Counter[Reason | None]  # rows, by why they have no predictions


class _Span(NamedTuple):
    first_row: int  # counted from 1
    rows: Rows
    ids: Sequence[str | None]


def predict_files(
    predictor: Predictor,
    options: SearchOptions,
    files: Sequence[Path],
    reading: Reading,
    encode: Encoder,
    write: Callable[[bytes], object],
) -> Outcomes:
    """Every row is written, in order."""

    def search(span: _Span) -> tuple[bytes, Outcomes]:
        try:
            results = find_results(predictor, span.rows, options)
        except DataError as error:
            raise DataError(f"{describe_files(files)}: {error}") from None
        return encode(span.first_row, span.ids, results), Counter(results.reasons)

    outcomes: Outcomes = Counter()
    pending: deque[Future[tuple[bytes, Outcomes]]] = deque()

    def write_until(n_pending: int) -> None:
        while len(pending) > n_pending:
            lines, counts = pending.popleft().result()
            write(lines)
            outcomes.update(counts)

    spans = _spans(predictor, options.k, files, reading)
    with thread_pool(reading.threads) as pool, contextlib.closing(spans):
        for span in spans:
            pending.append(pool.submit(search, span))
            write_until(_SPANS_AHEAD * reading.threads)
        write_until(0)
    return outcomes


def _spans(
    predictor: Predictor, k: int, files: Sequence[Path], reading: Reading
) -> Generator[_Span, None, None]:
    n_rows, step, name = 0, _SPAN_PREDICTIONS // max(k, 10), describe_files(files)
    with contextlib.closing(stream_files(files, reading)) as chunks:
        for dataset, ids in chunks:
            rows = within_width(dataset.rows, predictor.model.info, reading.report, name)
            ids = ids or list(itertools.repeat(None, dataset.n_rows))
            for start in range(0, dataset.n_rows, step):
                stop = start + step
                yield _Span(n_rows + start + 1, slice_rows(rows, start, stop), ids[start:stop])
            n_rows += dataset.n_rows
