"""Times one model's searches, whenever it is asked. It runs on any version's source.

It is run as: timer.py MODEL ROWS, where ROWS is a JSON list of texts or a matrix. Each line of
input is `one` or `many`, and it answers with the seconds for a row.
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path

import scipy.sparse

import parabel

N_PARTS = 8


def main(model_path: str, rows_path: str) -> None:
    """No model sees a row twice, so that it gains nothing unfair from what it remembers."""
    # Both versions get the same core. On a virtual machine one may be much slower for minutes.
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    if rows_path.endswith(".npz"):
        rows = scipy.sparse.load_npz(rows_path)
        each = [(row.indices, row.data) for row in rows]
    else:
        rows = each = json.loads(Path(rows_path).read_text())
    model, parts = parabel.load(model_path), (each[i::N_PARTS] for i in range(N_PARTS))
    for line in sys.stdin:
        if line.strip() == "many":
            (model := parabel.load(model_path)).predict(each[0])
            started = time.perf_counter()
            model.predict_many(rows, threads=1)
            print((time.perf_counter() - started) / len(each), flush=True)
            continue
        times = [time.perf_counter()]
        for row in next(parts):
            model.predict(row)
            times.append(time.perf_counter())
        print(statistics.median(map(float.__sub__, times[1:], times)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
