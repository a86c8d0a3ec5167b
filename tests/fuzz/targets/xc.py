"""The rows of xc and svmlight files are those that splitting each line would give."""

import re

import numpy as np

from tests.trainer.readers.outcomes import label_sets, lines_of, pairs_of, read_or_refuse


def seeds():
    return [
        b"3 50 20\n3,17 0:0.5 42:1.2\n5 7:1\n 1:-2.5e-1\n",
        b"Exported\r\n4 5 4\r\n0, 2 3:.25 0:+1.\r\n\r\n1\r\n \r\n",
        b"# made up\n+1 qid:3 1:1 2147483646:3e38 # one\n-1 2:1\n2.0 1:1\n",
        b"1000000000000 2147483647 2147483647\n2147483646 0:1\n",
    ]


def check(data):
    if dataset := read_or_refuse("a.svm", data):
        rows = zip(label_sets(dataset), pairs_of(dataset.rows.rows), strict=True)
        assert [row for row in rows if any(row)] == [row for row in _twin(data) if any(row)]


def _twin(data):
    lines = [line.partition("#")[0].replace("qid:", " qid:") for line in lines_of(data)]
    headers = (i for i, line in enumerate(lines) if re.fullmatch(r"\s*\d+\s+\d+\s+\d+\s*", line))
    for line in lines[next(headers, -1) + 1 :]:
        words = [word.split(":") for word in line.replace(",", " ").split()]
        labels = {str(int(float(word[0]))) for word in words if len(word) == 1}
        pairs = [word for word in words if len(word) == 2 and word[0] != "qid"]
        yield labels, [(int(index), np.float32(float(value))) for index, value in pairs]
