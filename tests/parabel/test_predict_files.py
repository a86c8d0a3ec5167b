import csv
import gzip
import json
import signal
import subprocess

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import parabel
from loadtests.servers import PARABEL
from parabel.bulk import streaming
from parabel.cli.predict import predict
from tests.files import write
from tests.servers import as_json, wait_until

pytestmark = pytest.mark.slow

UNKNOWN = "no_known_features"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command, in this process, with several spans even in a small file."""
    monkeypatch.setattr(streaming, "_SPAN_PREDICTIONS", 70)
    monkeypatch.chdir(tmp_path)
    return lambda *given: CliRunner().invoke(predict, list(map(str, given)), catch_exceptions=False)


def read_table(path):
    if path.suffix == ".parquet":
        rows = pl.read_parquet(path.read_bytes()).to_dicts()
        return [{name: "" if v is None else str(v) for name, v in row.items()} for row in rows]
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if ".tsv" in path.suffixes else ","))


@pytest.fixture
def rows(pages, tmp_path):
    rows = [{"id": f"p{200 - i}", "text": text} for i, text in enumerate(pages[0][:150])]
    rows[3], rows[7]["text"], rows[8]["id"] = {"id": 7, "labels": [1.5]}, "zzzz", None
    write(tmp_path / "in.jsonl", "\n\n".join(map(json.dumps, rows)))
    return rows


def test_json_lines_are_the_services_replies_in_order(run, rows, text_file, text_model, tmp_path):
    options = "--input", "in.jsonl", "-k", 3, "--min-score", 0.4
    summary = run(text_file, *options, "--out", "out.jsonl").stdout
    lines = (tmp_path / "out.jsonl").read_text()
    expected = [text_model.predict(row.get("text", ""), 3, min_score=0.4) for row in rows]
    replies = list(map(json.loads, lines.splitlines()))
    assert [reply["predictions"] for reply in replies] == list(map(as_json, expected))
    assert [reply.get("reason") for reply in replies] == [answer.reason for answer in expected]
    assert [reply.get("id") for reply in replies] == [r["id"] and str(r["id"]) for r in rows]
    assert "150 rows" in summary
    assert f"2 {UNKNOWN}" in summary
    assert run(text_file, *options, "--threads", 1).stdout == lines


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "o[u]'t*.parquet"])
def test_table_has_a_line_for_each_prediction_or_empty_row(
    run, rows, text_file, text_model, tmp_path, name
):
    run(text_file, "--input", "in.jsonl", "--out", name, "-k", 2)
    expected = []
    for n, row in enumerate(rows, 1):
        start, answer = [str(n), str(row["id"] or "")], text_model.predict(row.get("text", ""), 2)
        lines = [[*start, str(i), *p, ""] for i, p in enumerate(answer, 1)]
        expected += lines or [[*start, "", "", "", UNKNOWN]]
    table = read_table(tmp_path / name)
    assert list(table[0]) == ["row", "id", "rank", "label", "score", "reason"]
    scored = [line | {"score": line["score"] and float(line["score"])} for line in table]
    assert [list(line.values()) for line in scored] == expected


FORMULAS = ["=1+1", "+a +b", "-2+3", "@SUM(A1)", "＝1", "-", '=HYPERLINK("x","y")']
HARMLESS = ["-1", "+2.5", "a=b", 'say "hi", twice', "a\tb", "two\nlines", "a;=b", "NULL"]


@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet"])
def test_formula_stays_text_and_other_text_is_untouched(run, tmp_path, extension):
    labels = FORMULAS + HARMLESS
    texts = [f"word{i}" for i in range(len(labels))]
    names = write(tmp_path / "names.tsv", "-1\t=name\n")
    with pytest.warns(parabel.TrainingWarning, match="--strip-match-types"):
        parabel.train(texts, labels, label_file=names, label_text=False).save(tmp_path / "m")
    ids = [" =1", "\t=1", "\r=1", *labels[3:]]
    lines = [json.dumps({"id": id, "text": text}) for id, text in zip(ids, texts, strict=True)]
    write(tmp_path / "in.jsonl", "\n".join([*lines, '{"text": "zzz"}']))
    run("m", "--input", "in.jsonl", "--out", f"out.{extension}", "-k", 1, "--explain")
    *table, empty = read_table(tmp_path / f"out.{extension}")
    mark = "" if extension == "parquet" else "'"
    for column, given in {"label": labels, "id": ids}.items():
        formulas = [mark + text for text in given[: len(FORMULAS)]]
        assert [line[column] for line in table] == formulas + HARMLESS
    assert [line["because"] for line in table] == texts
    assert table[len(FORMULAS)]["name"] == f"{mark}=name"
    assert (empty["reason"], empty["unknown_words"]) == (UNKNOWN, "zzz")


@pytest.mark.parametrize("options", [[], ["--min-score", 1], ["--explain"], ["--candidates", "x"]])
def test_json_lines_are_byte_for_byte_what_predict_prints(run, tmp_path, options):
    labels = [*FORMULAS, *HARMLESS, "back\\slash", "\x01", "café"]
    texts = [f"word{i}" for i in range(len(labels))]
    names = write(tmp_path / "names.tsv", '-1\t5" \\ pipe\n=1+1\tsum\ncafé\t=x\n')
    with pytest.warns(parabel.TrainingWarning, match="--strip-match-types"):
        parabel.train(texts, labels, label_file=names).save(tmp_path / "m")
    write(tmp_path / "in.txt", "\n".join(["zzz", *texts, "zzz"]))
    printed = run("m", "--json", "zzz", *texts, "zzz", *options).stdout
    in_bulk = run("m", "--input", "in.txt", *options)
    assert in_bulk.stdout == printed.replace(',"unknown_candidates":["x"]', "")
    assert in_bulk.stderr.count("unknown candidates: x") == ("--candidates" in options)


@pytest.mark.parametrize(
    ("name", "content", "ids"),
    [
        ("in.csv", "id,text\n1,drill\n1,sofa\n2,\n", ["1", "1", "2"]),
        ("in.csv", 'Report\n\nText\ndrill, 18v\nsofa\n""\n', [None] * 3),
        ("in.csv", "text,label\ndrill,a\nsofa,\ndrill,b\n?,c\n", ["drill", "sofa", "?"]),
        ("in.csv", "id,text,label\n9,drill,a\n3,sofa,a\n9,drill,b\n1,,c\n", ["9", "3", "1"]),
        ("in.txt", "drill, 18v\nsofa, red\nzzz, zzz\n", [None] * 3),
        ("in.txt", "{drill}\nsofa, html, zzz\nzzz | text | zzz\n", [None] * 3),
        ("in.txt", "#drill\n#sofa\n#zzz\n", [None] * 3),
        ("in.csv", "Date,today\n\ntext,n\ndrill,1\nsofa,2\n,3\n", [None] * 3),
        ("in.txt", "__label__sofa drill\nsofa\n__label__drill\n", [None] * 3),
    ],
)
def test_input_needs_no_labels_and_a_log_is_grouped(run, text_file, tmp_path, name, content, ids):
    write(tmp_path / name, content)
    replies = list(map(json.loads, run(text_file, "--input", name).stdout.splitlines()))
    assert [reply.get("id") for reply in replies] == ids
    assert "drill" in replies[0]["predictions"][0]["label"]
    assert replies[1]["predictions"][0]["label"] in ("sofa", "couch")
    assert replies[2]["reason"] == UNKNOWN


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("text,label\na,x\nb,y\na,z\n", "3 lines are grouped into 2 rows"),
        ("drill\nhtml\nsofa\n", "line 2: this is taken for the header"),
    ],
)
def test_lines_that_are_not_rows_get_a_warning(run, text_file, tmp_path, content, words):
    assert words in run(text_file, "--input", write(tmp_path / "in.csv", content)).stderr


def test_vectors_and_filters_give_what_predict_many_gives(
    run, vector_file, vector_model, matrices, tmp_path
):
    x = matrices[0][:40].toarray()
    np.save(tmp_path / "x.npy", x)
    write(tmp_path / "more.txt", "2 120\n\n3:1\n")
    inputs = "--input", "x.npy", "--input", "more.txt"
    run(vector_file, *inputs, "--out", "out.csv", "-k", 1, "--exclude-labels", "0,1")
    *table, empty, last = read_table(tmp_path / "out.csv")
    ranking = vector_model.predict_many(x, 1, exclude_labels=["0", "1"])
    assert [int(line["label"]) for line in table] == ranking.indices[:, 0].tolist()
    assert (empty["reason"], last["row"], last["rank"]) == (UNKNOWN, "42", "1")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--input broken.jsonl --out out.csv", "broken.jsonl, line 301: not valid JSON"),
        ("--input broken.jsonl --out out.parquet", "broken.jsonl, line 301"),
        ("--input in.jsonl --input absent.csv --out out.csv", "absent.csv: cannot read"),
        ("--input in.jsonl --text-column title --out out.csv", 'no row has "title"'),
        ("--input pages.csv --out out.csv", "line 1: .*--text-column"),
        ("--input a.svm --out out.csv", "a.svm: the model was trained on text"),
        ("--input in.jsonl --out in.jsonl", "overwrite the data"),
        ("--input . --out out.csv", "overwrite the data"),
        ("--input in.jsonl --out out.xlsx", "must end in"),
        ("--input in.jsonl --out nowhere/out.csv", "nowhere/out.csv: cannot write the predictions"),
        ("--out out.csv", "--out does nothing without --input"),
        ("drill --input in.jsonl", "takes the place of TEXT"),
    ],
)
def test_failure_leaves_the_old_file_and_nothing_else(
    run, rows, text_file, tmp_path, arguments, words
):
    write(tmp_path / "broken.jsonl", (tmp_path / "in.jsonl").read_text() + "\n\n{")
    write(tmp_path / "a.svm", "0 0:1\n")
    write(tmp_path / "pages.csv", "page,kind\ndrill,html\nsofa,text\nhat,html\n")
    old, before = write(tmp_path / "out.csv", "old"), set(tmp_path.iterdir())
    with pytest.raises(parabel.ParabelError, match=words):
        run(text_file, *arguments.split())
    assert (old.read_text(), set(tmp_path.iterdir())) == ("old", before)


def test_rows_are_written_before_the_input_ends_and_a_signal_leaves_nothing(text_file, tmp_path):
    command = [*PARABEL, "predict", text_file, "--input", "/dev/stdin", "--format", "jsonl"]
    line = json.dumps({"text": "drill" + " " * 200}).encode() + b"\n"
    with subprocess.Popen(
        [*command, "-o", "out.csv"], stdin=subprocess.PIPE, cwd=tmp_path
    ) as child:
        child.stdin.write(line * 25_000)
        child.stdin.flush()
        wait_until(lambda: any(path.stat().st_size > 10**5 for path in tmp_path.iterdir()))
        child.send_signal(signal.SIGTERM)
        child.stdin.close()  # Python hears of a signal only once a read of the pipe has returned
        assert child.wait(60) == 130
    assert list(tmp_path.iterdir()) == []
