"""A column of times is refused, or else is read in range, and alike in either order.

The first byte picks `--time-format`. Each line after it is a cell.
"""

import numpy as np

import parabel
from model_store.model.clicks import EARLIEST, LATEST
from trainer.readers.times import TimeColumn

_FORMATS = [None, "day-first", "month-first", "unix", "excel", "%d/%m/%Y %H:%M%z"]


def seeds():
    return [
        b"\x002026-03-01T09:14:02Z\n1772356442\n1772356442000.5\n2026-03-01 09:14+05:30",
        b"\x00Mar 1, 2026\n1-Mar-26\n01.03.2026\n3/13/2026 9:14 AM\nSun, Sept 3rd 2026 at 1:05:09",
        b"\x0020260301\n202603010914\n2026/03/01",
        b"\x011/2/26 23:59 GMT-7",
        b"\x0446082.25\n4.6e4",
        b"\x0501/03/2026 09:14+0100",
    ]


def check(data):
    format, cells = _FORMATS[sum(data[:1]) % len(_FORMATS)], data[1:].decode(errors="replace")
    forwards = _read(cells.split("\n"), format)
    backwards = _read(cells.split("\n")[::-1], format)
    assert forwards == (backwards and backwards[::-1])


def _read(cells, format):
    column = TimeColumn(format)
    try:
        for cell in cells:
            column.add(cell)
        seconds = column.finish(str, None).seconds
    except parabel.DataError as error:
        assert len(str(error).splitlines()) == 1  # noqa: PT017
        return None
    assert np.all((seconds >= EARLIEST) & (seconds < LATEST))
    return seconds.tolist()
