"""The Parabel authors' matrices: X, a byte 0, and Y. Each gives the rows that its header states."""

import re

from tests.trainer.readers.outcomes import read_or_refuse


def seeds():
    return [
        b"3 3\n0:1 2:0.5\n\n1:2\n\x003 2\n0:1 1:1\n1:1\n\n",
        b"2 2147483647\r\n2147483646:1e-3\r\n \r\n\x002 2147483647\n7:2 7:0\n2147483646:1",
    ]


def check(data):
    x, _, y = data.partition(b"\0")
    for labelled in (True, False):
        dataset = read_or_refuse("x.txt", x, ("y.txt", y), labelled, format="matrix")
        if dataset and (header := re.match(rb"(\d+) (\d+)\n", x)):
            assert (dataset.n_rows, dataset.rows.width) == (int(header[1]), int(header[2]))
