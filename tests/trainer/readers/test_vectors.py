import json
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import parabel
from tests.files import HOW_FILES_ARE_SAVED, read, read_rows, write
from tests.samples import embeddings
from trainer.readers import lines
from trainer.readers.tables import table

ROWS = [[0.5, -1.0], [0.0, 0.0], [2.0, 0.25]], [["a", "b"], ["b"], ["c"]]
JSONL = """{"vector": [0.5, -1], "labels": ["a", "b"]}
{"vector": null, "labels": ["b"]}
{"vector": [2, 2.5e-1], "labels": ["c"]}
"""


def jsonl(path, *rows):
    return write(path, "".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.parametrize("save", HOW_FILES_ARE_SAVED.values(), ids=HOW_FILES_ARE_SAVED)
def test_how_vectors_were_saved_changes_nothing(tmp_path, save):
    assert read_rows(write(tmp_path / "a.jsonl", save(JSONL))) == ROWS


@pytest.mark.parametrize(
    "change",
    [
        ('"vector": null, ', ""),
        ("null", "[]"),
        ("vector", "Vector"),
        ("[0.5, -1]", '["0.5", "-1"]'),
        ("[0.5, -1]", "[[0.5, -1]]"),
        ("[0.5, -1]", '"[0.5,-1]"'),
        ("[0.5, -1]", '"[ 0.5\\n -1. ]"'),
        ("[0.5, -1]", '"{0.5,-1}"'),
    ],
    ids=str,
)
def test_other_ways_to_write_a_vector_or_its_absence(tmp_path, change):
    assert read_rows(write(tmp_path / "a.jsonl", JSONL.replace(*change))) == ROWS


def test_same_vectors_give_one_model_from_every_format(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_CHUNK_BYTES", 2000)
    x, labels = embeddings(120, 9, 20)
    expected = parabel.train(x, labels).model_id
    frame = pl.DataFrame({"vector": x, "labels": labels})
    as_lists = frame.cast({"vector": pl.List(pl.Float64)})
    log = as_lists.explode("labels", empty_as_null=True).rename({"labels": "label"})
    frame.write_parquet(tmp_path / "arrays.parquet")
    as_lists.write_parquet(tmp_path / "lists.parquet")
    log.write_parquet(tmp_path / "log.parquet")
    as_lists.write_ndjson(tmp_path / "a.jsonl")
    pandas_frame = pd.DataFrame({"vector": x.tolist(), "labels": labels})
    pandas_frame.to_csv(tmp_path / "a.csv")
    for path in tmp_path.iterdir():
        assert parabel.train(path).model_id == expected, path.name
    for column in (frame["vector"], as_lists["vector"], pandas_frame["vector"], pd.Series(list(x))):
        assert parabel.train(column, labels).model_id == expected


def test_text_is_read_before_vectors_unless_their_column_is_named(tmp_path):
    path = jsonl(tmp_path / "a.jsonl", {"text": "hose", "vector": [1], "e5": [2, 3], "labels": "a"})
    assert read_rows(path)[0] == ["hose"]
    assert "--vector-column vector" in read(path).report.notes[0]
    assert read(path, text_column="text").report.notes == []
    assert read(path, vector_column="").report.notes == []
    assert read_rows(path, vector_column="e5")[0] == [[2, 3]]
    with pytest.raises(parabel.DataError, match="--vector-column"):
        read(path, text_column="e5")
    with pytest.raises(parabel.DataError, match=r'"e6".*--vector-column'):
        read(path, vector_column="e6")
    with pytest.raises(parabel.OptionError, match="text or a vector"):
        read(path, vector_column="e5", text_column="text")
    with pytest.raises(parabel.DataError, match=r"a\.jsonl: .* this is text.*--vector-column"):
        parabel.evaluate(parabel.train(path, vector_column="e5"), path)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"vector": [1, 2, 3]}, "a vector of 3 numbers, but the first row has a vector of 2"),
        ({"text": "hose"}, "it has text, but the first row has a vector of 2"),
        ({"vector": [1, None]}, "none of them missing"),
        ({"vector": [1, "N/A"]}, "list of numbers"),
        ({"vector": [1, 1e39]}, "finite"),
        ({"vector": "[1, nan]"}, "finite"),
        ({"vector": "[1 ... 2]"}, "cut short"),
        ({"vector": "hose"}, "list of numbers"),
        ({"vector": 7}, "a flat list"),
        ({"vector": [[1], [2]]}, "a flat list"),
        ({"vector": {"0": 1}}, "list of numbers"),
    ],
    ids=str,
)
def test_bad_vector_is_refused_at_its_line(tmp_path, monkeypatch, row, words):
    monkeypatch.setattr(lines, "_MOST_LINES", 1)
    path = jsonl(tmp_path / "a.jsonl", {"vector": [1, 2], "labels": "a"}, row | {"labels": "a"})
    with pytest.raises(parabel.DataError, match=rf"a\.jsonl, line 2: .*{words}"):
        read(path)


def test_files_of_two_widths_are_refused(tmp_path):
    jsonl(tmp_path / "a.jsonl", {"vector": [1, 2], "labels": "a"})
    jsonl(tmp_path / "b.jsonl", {"vector": [1, 2, 3], "labels": "a"})
    with pytest.raises(parabel.DataError, match=r"b\.jsonl has vectors of 3 .*a\.jsonl has .* 2"):
        read(tmp_path)


def test_parquet_names_the_row_of_a_bad_vector(tmp_path):
    frame = pl.DataFrame({"vector": [[1.0], [np.nan]], "labels": [["a"], ["b"]]})
    frame.write_parquet(tmp_path / "a.parquet")
    with pytest.raises(parabel.DataError, match=r"row 2: .*finite"):
        read(tmp_path / "a.parquet")


def test_missing_vectors_take_no_room(tmp_path):
    wide, missing = {"vector": [0, 2] * 5000, "labels": "a"}, [{"labels": "a"}] * 1000
    path = jsonl(tmp_path / "a.jsonl", *missing, wide, *missing)
    read(path)  # so that no import is counted
    tracemalloc.start()
    vectors = read(path).dataset.rows
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # the zeros would be 80 MB
    assert vectors.rows.offsets.tolist() == [0] * 1001 + [5000] * 1001
    assert vectors.rows.indices.tolist() == list(range(1, 10_000, 2))
    assert (vectors.width, vectors.dense) == (10_000, True)


def test_refusal_tells_what_was_noted_in_reading(tmp_path):
    path = jsonl(tmp_path / "a.jsonl", {"text": None, "vector": [1, 2], "labels": "a"})
    with pytest.raises(parabel.DataError, match=r"no text .*--vector-column vector"):
        parabel.train(path)
