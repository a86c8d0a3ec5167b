"""DATA, from files of any format and from data frames, through to a model."""

import csv
import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

import parabel
from tests.files import read, read_rows, write
from tests.servers import run_parabel

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rows(pages):
    """Distinct texts, with labels that every format can hold."""
    pairs = list(zip(*pages, strict=True))[:200]
    return {text: [f"q:{label}".replace(" ", "-") for label in labels] for text, labels in pairs}


@pytest.fixture(scope="module")
def model(rows):
    return parabel.train(list(rows), list(rows.values()))


def write_table(path, header, lines):
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t").writerows(
            [header, *lines]
        )


def write_rows(path, rows):
    """By the file's name. A log has each row's first pair before any row's second."""
    pairs = [(t, labels[i]) for i in range(7) for t, labels in rows.items() if i < len(labels)]
    match path.name.split(".")[-2:]:
        case "log", "parquet":
            pl.DataFrame(pairs, ["text", "label"], orient="row").write_parquet(path)
        case "log", _:
            write_table(path, ["text", "label"], pairs)
        case "lists", "parquet":
            pl.DataFrame({"text": list(rows), "labels": list(rows.values())}).write_parquet(path)
        case "lists", "csv":
            write_table(path, ["text", "labels"], [(t, "|".join(ls)) for t, ls in rows.items()])
        case "pandas", "csv":
            pd.DataFrame({"text": list(rows), "labels": list(rows.values())}).to_csv(path)
        case "lists", "jsonl":
            write(path, "\n".join(json.dumps({"text": t, "labels": ls}) for t, ls in rows.items()))
        case "fasttext", "txt":
            write(path, "\n".join(" __label__".join([t, *ls]) for t, ls in rows.items()))
        case "annif", "tsv":
            write(path, "\n".join(f"{t}\t<{'> <'.join(ls)}>" for t, ls in rows.items()))
    return path


NAMES = [
    "log.csv", "log.tsv", "log.parquet", "lists.parquet", "lists.csv", "pandas.csv", "lists.jsonl",
    "fasttext.txt", "annif.tsv",
]  # fmt: skip


@pytest.mark.parametrize("name", NAMES)
def test_same_texts_give_the_same_model_from_any_format(rows, model, tmp_path, name):
    assert parabel.train(write_rows(tmp_path / name, rows)).model_id == model.model_id


def test_files_and_folders_are_read_in_order_as_one(rows, model, tmp_path):
    items = list(rows.items())
    files = [
        write_rows(tmp_path / f"part-{5 * i}.{name}", dict(items[23 * i : 23 * (i + 1)]))
        for i, name in enumerate(NAMES)
    ]
    for name in ("_SUCCESS", ".hidden/a.csv", "~$a.csv", "README.txt"):
        write(tmp_path / name, b"\xff")
    write(tmp_path / "sub" / "empty.csv", "text,label\n")
    assert parabel.train([*map(str, files), files[0]]).model_id == model.model_id
    write(tmp_path / "notes.md", "")
    with pytest.warns(parabel.DataWarning, match="skipped 1 of no known format: notes.md"):
        assert parabel.train(tmp_path).model_id == model.model_id


def test_linked_folders_are_read_once(tmp_path):
    write(tmp_path / "elsewhere" / "a.csv", "text,label\nhat,a\n")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(tmp_path / "data")
    assert read_rows(tmp_path / "data") == (["hat"], [["a"]])


def test_label_file_in_the_folder_is_not_data(tmp_path):
    write(tmp_path / "a.csv", "text,label\nred hat,h1\nblue shoe,s2\n")
    names = write(tmp_path / "labels.tsv", "h1\thats\ns2\tshoes\n")
    assert parabel.train(tmp_path, label_file=names).name_of("s2") == "shoes"


def test_text_and_vectors_are_not_mixed(tmp_path):
    files = write(tmp_path / "a.svm", "0 0:1\n"), write(tmp_path / "b.txt", "__label__0 hat\n")
    with pytest.raises(parabel.DataError, match=r"b.txt has text, but .*a.svm has vectors"):
        read(files)


def test_same_vectors_give_the_same_model_from_any_format(matrices, vector_model, tmp_path):
    x, y = (scipy.sparse.csr_matrix(matrix) for matrix in matrices)
    dump_svmlight_file(x, y, str(tmp_path / "a.svm"), multilabel=True)
    np.save(tmp_path / "x.npy", x.toarray())
    scipy.sparse.save_npz(tmp_path / "x.npz", x)
    lines = (" ".join(f"{column}:1" for column in row.indices) for row in y)
    labels = write(tmp_path / "y.txt", "\n".join([f"{y.shape[0]} {y.shape[1]}", *lines]))
    for name, given in {"a.svm": None, "x.npy": labels, "x.npz": labels}.items():
        model = parabel.train(tmp_path / name, y=given, max_leaf=8, arity=4)
        assert model.model_id == vector_model.model_id


def test_features_past_the_model_in_a_file_with_no_header_are_unknown(vector_model, tmp_path):
    clean = parabel.evaluate(vector_model, write(tmp_path / "a.svm", "3 1:1 5:2\n4 7:1\n"))
    wider = write(tmp_path / "b.svm", "3 1:1 5:2 120:9\n4 7:1 2000000000:1\n")
    with pytest.warns(parabel.DataWarning, match="b.svm: features past the model's 120"):
        assert parabel.evaluate(vector_model, wider) == clean


def test_column_options_name_json_fields_too(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"T": "red", "b": "hat", "q": "x;y", "n": 2}\n{"b": "cap"}')
    options = {"label_column": "q", "label_separator": ";", "weight_column": "n"}
    expected = ["red hat", "cap"], [{"x": 2, "y": 2}, {}]
    assert read_rows(path, text_column=["t", "b"], **options) == expected
    with pytest.raises(parabel.DataError, match=r'no row has "c" .*--text-column'):
        read(path, text_column=["t", "c"], **options)


def test_every_odd_input_gives_its_listed_result(real_data):
    folder = real_data.parent / "odd-inputs"
    if not folder.is_dir():
        pytest.skip("there are no odd inputs beside the data sets")
    outcomes = {}
    for name, expected in csv.reader(
        (folder / "expected.tsv").read_text().splitlines(), "excel-tab"
    ):
        if expected.startswith("refused: "):
            with pytest.raises(parabel.DataError, match=expected.removeprefix("refused: ")):
                parabel.train(folder / name)
            continue
        with warnings.catch_warnings(action="ignore", category=parabel.TrainingWarning):
            outcomes[name] = parabel.train(folder / name).model_id
        if expected != "trains":
            assert outcomes[name] == outcomes[expected.removeprefix("same as ")], name


TEXTS, LISTS = (
    ["red hat", "blue hat", "old cap", "?", "shoe"],
    [["a", "b"], ["a"], ["c"], ["b"], []],
)


def test_rare_labels_leave_no_trace_but_the_setting():
    with pytest.warns(parabel.TrainingWarning, match="1 with only labels under --min-label-count"):
        model = parabel.train(TEXTS, LISTS, min_label_count=2)
    assert model.model_id == parabel.train(TEXTS[:2], ["a", "a"], min_label_count=2).model_id
    with pytest.raises(parabel.DataError, match="no label has over 2 rows; lower --min-label"):
        parabel.train(TEXTS, LISTS, min_label_count=3)


def test_rare_label_is_not_brought_back_by_the_label_file(tmp_path):
    names = write(tmp_path / "labels.tsv", "a\thats\nb\tred things\nz\tzips\n")
    with pytest.warns(parabel.TrainingWarning, match="also leaves out the listed labels"):
        model = parabel.train(TEXTS[:2], LISTS[:2], min_label_count=2, label_file=names)
    assert (list(model.labels), model.name_of("a")) == (["a"], "hats")


def test_folded_labels_take_their_commonest_spelling_also_in_tests(tmp_path):
    texts = ["red hat", "blue hat", "old hat", "coffee cup", "tea cup"]
    lists = [["Sun  Hat", "sun hat"], ["Sun Hat"], ["Sun\xa0Hat"], ["CAFE\u0301"], ["café"]]
    names = write(tmp_path / "labels.tsv", "SUN HAT\theadwear\nZip\tzips\n")
    model = parabel.train(texts, lists, fold_labels=True, label_file=names)
    assert (list(model.labels), model.name_of("Sun Hat")) == (
        ["Sun Hat", "Zip", "café"],
        "headwear",
    )
    metrics = parabel.evaluate(model, ["hat", "cup"], [["SUN  hat", "sun hat"], ["Café", "x"]], k=1)
    assert (metrics["P@1"], metrics["R@1"]) == (100, 75)


def test_summary_says_what_was_skipped_and_why(tmp_path):
    lines = ["red hat,A,1", "red hat,,1", "cap,a,2", "cap,z,0", "cup,b,1", "mug,,1", ",a,1"]
    write(tmp_path / "a.csv", "\n".join(["Page,Query,Clicks", *lines[:3]]))
    write(tmp_path / "b.csv", "\n".join(["Page,Query,Clicks", *lines[3:]]))
    columns = "--text-column", "page", "--label-column", "query", "--weight-column", "clicks"
    flags = "--out", "m", "--min-label-count", 2, "--fold-labels", *columns
    assert run_parabel("train", "a.csv", "b.csv", *flags, cwd=tmp_path).stdout.splitlines()[
        1:5
    ] == [
        "Skipped rows: 1 with no label, 1 with no text or features, "
        "1 with only labels under --min-label-count.",
        "Skipped lines with no label: 1.",
        "Skipped pairs of weight 0: 1.",
        "Skipped labels with under 2 rows: 1.",
    ]


COLUMNS = {
    "pandas": lambda cells: pd.Series(cells, index=range(len(cells), 0, -1)),
    "pandas with NA": lambda cells: pd.Series(cells).convert_dtypes(),
    "pandas frame": lambda cells: pd.DataFrame({"a": cells}),
    "polars": pl.Series,
    "polars frame": lambda cells: pl.DataFrame({"a": cells}),
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_columns_of_data_frames_are_as_lists(rows, model, column):
    texts, lists = [*rows, None, "no label"], [*rows.values(), ["x"], None]
    with pytest.warns(parabel.TrainingWarning, match="1 with no label, 1 with no text"):
        assert parabel.train(column(texts), column(lists)).model_id == model.model_id
    ranking = model.predict_many(column(texts))
    assert np.array_equal(ranking.indices[:-2], model.predict_many(list(rows)).indices)
    assert ranking.indices[-2].max() == model.predict_many([None, None]).indices.max() == -1


@pytest.mark.parametrize("frame", [pd.DataFrame, lambda m: pl.DataFrame(m, orient="row")])
def test_frames_of_numbers_are_as_matrices(matrices, vector_model, frame):
    x, y = (matrix.toarray() for matrix in matrices)
    model = parabel.train(frame(x), frame(y), max_leaf=8, arity=4)
    assert model.model_id == vector_model.model_id
    square = x[: x.shape[1]]
    assert np.array_equal(
        model.predict_many(frame(square)).scores, model.predict_many(square).scores
    )
    assert model.predict(frame(x[:1])) == model.predict(x[0])


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_columns_may_hold_one_label_and_one_weight(series):
    texts, labels, weights = ["red hat", "cap", "shoe"], [14, None, 7], [2, 1, 9]
    with pytest.warns(parabel.TrainingWarning, match="1 with no label"):
        model = parabel.train(series(texts), series(labels), weights=series(weights))
    assert model.model_id == parabel.train(texts[::2], ["14", "7"], weights=[2, 9]).model_id
