"""Any CSV file is read or refused, and one with no quotes is grouped as a dict would group it."""

import math
import re

from tests.trainer.readers.outcomes import label_sets, lines_of, read_or_refuse

QUICK_RUNS = 20
HEADER = "text,label,weight"


def seeds():
    return [
        HEADER.encode() + b"\nzinc hose,hose,2\ncap,14,\nzinc hose, hose ,0.5\n,,\n--,a,1e3\n",
        b'Report\r\nid;Text;label;weight\r\n1;"5"" pipe\r\n; red";a;1.234,5\r\n1;;b;2\r\n',
        b"text\tlabels\tweights\n\"best\" hat\ta|b\t2|3\ncap\t['a', 14]\t[1, 2]\n",
        b'vector,html,label\n"[1, 2]",,3.0\n"[0, 1]",,\n',
    ]


def check(data):
    dataset = read_or_refuse("a.csv", data)
    if dataset and data.startswith(f"{HEADER}\n".encode()) and not re.search(rb'["[({]|\.0', data):
        twin = _twin(lines_of(data))
        assert label_sets(dataset) == list(map(set, twin))
        expected = [row[label] for row in twin for label in sorted(row, key=str.encode)]
        weights = zip(dataset.label_lists.weights, expected, strict=True)
        assert all(math.isnan(b) or math.isclose(a, b) for a, b in weights)


def _twin(lines):
    rows = {}
    for number, line in enumerate(lines):
        if line != HEADER and line.strip(" \t\xa0,"):
            cells = [cell.strip() for cell in f"{line},,".split(",")]
            text, label, weight = ("" if cell == "--" else cell for cell in cells[:3])
            row = rows.setdefault(text or number, {})
            if label:
                row[label] = row.get(label, 0) + _number(weight or "1")
    return list(rows.values())


def _number(cell):
    """NaN for one with its thousands apart."""
    try:
        return float(cell)
    except ValueError:
        return math.nan
