"""Any log with times and impressions is refused, or else has counts that a memory can take."""

import tempfile
from pathlib import Path

import numpy as np

import parabel
from trainer.readers.click_lines import read_log
from trainer.readers.data import GivenData

QUICK_RUNS = 20


def seeds():
    return [
        b"time,text,label,clicks,impressions\n2024-01-31T12:00:00Z,hat,a,1,9\n1706702400,cap,b,,3\n",
        b'Time;text;labels;weights\n31/01/24 1:05 pm;hat;a|b;2|1\n"Jan 3rd, 2024";cap;b;1\n',
        b'{"time": 20240131, "text": "hat", "labels": ["a"], "clicks": [1], "impressions": 4}\n',
    ]


def check(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.jsonl" if data.startswith(b"{") else "a.csv")
        path.write_bytes(data)
        try:
            lines = read_log(GivenData(path, None, None, {}), 1).lines
        except parabel.DataError:
            return
    assert ((lines.clicks >= 0) & (lines.clicks <= lines.trials) & (lines.trials > 0)).all()
    assert all(column is None or np.isfinite(column).all() for column in lines)
