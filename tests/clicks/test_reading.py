"""Reading a log line by line: its counts, its times, and what is wrong with them."""

import json
from datetime import UTC, datetime

import duckdb
import numpy as np
import pandas as pd
import pytest

import parabel
from model_store.inputs.strings import string_at
from tests.clicks.logs import train_small
from tests.files import HOW_FILES_ARE_SAVED, write
from trainer.readers.click_lines import read_log
from trainer.readers.data import GivenData

NOON = datetime(2024, 1, 31, 12, tzinfo=UTC).timestamp()
MIDNIGHT = NOON - 12 * 3600
REPORT = "time,text,label,clicks,impressions\n2024-01-31,Hat,a,2,1200\n2024-01-31,hat!,b,0,7\n"
LINES = [(MIDNIGHT, "hat", "a", 2, 1200), (MIDNIGHT, "hat", "b", 0, 7)]


def read(data, **options):
    """Each line's time, text, label, clicks and impressions; and the notes."""
    log = read_log(GivenData(data, None, None, options), threads=1)
    texts, labels, clicks, impressions, times = (
        [None] * len(log.lines.texts) if column is None else column.tolist() for column in log.lines
    )
    texts = [string_at(log.texts, i).decode() for i in texts]
    lines = zip(times, texts, log.labels.spell(labels), clicks, impressions, strict=True)
    return list(lines), log.origin.report.notes


def with_times(folder, *cells):
    return write(folder / "a.tsv", "text\tlabel\ttime\n" + "".join(f"hat\ta\t{c}\n" for c in cells))


def read_times(folder, *cells, **options):
    return [line[0] for line in read(with_times(folder, *cells), **options)[0]]


@pytest.mark.parametrize("how", HOW_FILES_ARE_SAVED)
def test_report_is_read_however_it_was_saved(tmp_path, how):
    assert read(write(tmp_path / "a.csv", HOW_FILES_ARE_SAVED[how](REPORT))) == (LINES, [])


@pytest.mark.parametrize(
    "content",
    [
        'My report\n\nTime,Text,Label,Clicks,Impressions\n"Jan 31, 2024",hat,a,2,"1,200"\n'
        '"Jan 31, 2024",hat,b,--,7\nTotal,,,2,"1,207"\n',
        "time;text;label;weight;impressions\n31.01.2024;hat;a;2,0;1.200\n31.01.2024;hat;b;;7\n",
        "time,text,labels,weights,impressions\n20240131,hat,a|b,2|0,1200|7\n",
        '{"time": "2024-01-31", "text": "hat", "labels": ["a", "", "b"], "clicks": [2, 1, 0], '
        '"impressions": [1200, 1, 7]}\n',
    ],
)
def test_other_forms_of_the_report_give_the_same_lines(tmp_path, content):
    name = "a.jsonl" if content.startswith("{") else "a.csv"
    assert read(write(tmp_path / name, content))[0] == LINES


@pytest.mark.parametrize(
    "time",
    [
        "TIMESTAMP '2024-01-31 12:00'", "TIMESTAMPTZ '2024-01-31 13:00:00+01'", f"{NOON:.0f}",
        f"{NOON}::DOUBLE", "TIMESTAMP_NS '2024-01-31 12:00'",
    ],
)  # fmt: skip
def test_parquet_types_are_read(tmp_path, time):
    duckdb.sql(
        f"SELECT {time} AS time, 'hat' AS text, 7 AS label, true AS clicks, 1.5 AS impressions"
    ).write_parquet(str(tmp_path / "a.parquet"))
    assert read(tmp_path / "a.parquet")[0] == [(NOON, "hat", "7", 1, 1.5)]


@pytest.mark.parametrize(
    ("cells", "counts", "n_notes"),
    [
        (["1.200", "7"], [1200, 7], 1),
        (["1.200", "7.000"], [1.2, 7], 1),
        (["1.200", "0.5"], [1.2, 0.5], 0),
        (["1.200e+03", "7"], [1200, 7], 0),
        (["1,200", "7"], [1200, 7], 1),
        (["1,5", "7"], [1.5, 7], 0),
    ],
)
def test_whole_column_says_what_a_point_in_a_count_is(tmp_path, cells, counts, n_notes):
    content = "text\tlabel\tclicks\n" + "".join(f"hat\ta\t{cell}\n" for cell in cells)
    lines, notes = read(write(tmp_path / "a.tsv", content))
    assert ([line[3] for line in lines], len(notes)) == (counts, n_notes)


def test_line_that_lacks_the_others_clicks_is_not_taken_for_one(tmp_path):
    content = '{"text": "hat", "label": "a"}\n{"text": "hat", "label": "b", "clicks": 2}\n'
    with pytest.raises(parabel.DataError, match="line 2: only some lines have `clicks`"):
        read(write(tmp_path / "a.jsonl", content))
    weighted = write(tmp_path / "a.jsonl", content.replace("clicks", "weight"))
    assert [line[3] for line in read(weighted)[0]] == [1, 2]


def test_each_line_counts_whatever_its_id_and_format(tmp_path):
    rows = [{"id": 1, "text": text, "label": "a"} for text in ("hat", "hat", "cap")]
    write(tmp_path / "a.csv", pd.DataFrame(rows).to_csv(index=False))
    write(tmp_path / "b.jsonl", "\n".join(map(json.dumps, rows)))
    write(tmp_path / "c.txt", "__label__a hat\n__label__a hat\n__label__a cap\n")
    assert [(text, n) for _, text, _, n, _ in read(tmp_path)[0]] == [
        ("hat", 1),
        ("hat", 1),
        ("cap", 1),
    ] * 3


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T12:00:00", "2024-01-31 12:00", "2024-01-31T12:00:00.000Z",
        "2024-01-31T17:30:00+05:30", "2024-01-31 12:00:00 UTC", "2024-01-31 07:00:00.000 -0500",
        "1706702400", "1706702400.0", "1706702400000", "1706702400000000", "1706702400000000000",
        "1.7067024e9", "20240131120000", "202401311200", "20240131T120000Z", "2024/01/31 12:00",
        "1/31/2024 12:00 PM", "1/31/24 12:00", "31/01/2024 12:00:00", "31.1.2024, 12:00",
        "31-Jan-24 12:00", "January 31st, 2024 at 12:00 p.m.", "Wed, 31 Jan 2024 12:00:00 GMT",
        "31/Jan/2024:05:00:00 -0700", "2024-1-31 12:00",
    ],
)  # fmt: skip
def test_time_is_read_as_it_is_written(tmp_path, cell):
    assert read_times(tmp_path, cell) == [NOON]


def test_midnight_is_twelve_am_and_offsets_may_differ(tmp_path):
    assert read_times(tmp_path, "Jan 31, 2024 12:00 AM", "Sept 1 2023")[0] == MIDNIGHT
    assert read_times(tmp_path, "2024-01-31T13:00+01:00", "2024-01-31T14:00+02:00") == [NOON] * 2


def test_any_line_settles_whether_the_day_is_first(tmp_path):
    next_day = MIDNIGHT + 86_400
    assert read_times(tmp_path, "01/02/2024", "31/01/2024") == [next_day, MIDNIGHT]
    assert read_times(tmp_path, "02/01/2024", "01/31/2024") == [next_day, MIDNIGHT]


@pytest.mark.parametrize(
    ("cell", "readings", "format", "time"),
    [
        ("01/02/2024", "2024-02-01 or 2024-01-02", "day-first", MIDNIGHT + 86_400),
        ("02/01/2024", "2024-01-02 or 2024-02-01", "Month-First", MIDNIGHT + 86_400),
        ("01/02/2024", "2024-02-01 or 2024-01-02", "%d/%m/%Y", MIDNIGHT + 86_400),
        ("45322.5", "1970-01-01 or 2024-01-31", "excel", NOON),
        ("2024013112", "2034-02-20 or 2024-01-31", "%Y%m%d%H", NOON),
        ("2024013112", "2034-02-20 or 2024-01-31", "unix", 2024013112),
    ],
)
def test_ambiguous_time_asks_for_its_format(tmp_path, cell, readings, format, time):
    with pytest.raises(
        parabel.DataError, match=f"a.tsv, line 2: .* may be {readings}.*--time-format"
    ):
        read_times(tmp_path, cell)
    assert read_times(tmp_path, cell, time_format=format) == [time]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"clicks": 11}, r"more clicks \(11\) than impressions \(10\)"),
        ({"clicks": -1}, "a count of clicks must be a number from 0"),
        ({"impressions": -5}, "a count of impressions must be"),
        ({"impressions": "many"}, "a count of impressions must be"),
        ({"impressions": None}, r"more clicks \(1\) than impressions \(0\)"),
        ({"clicks": 1e20, "impressions": 1e20}, "from 0 to 10"),
        ({"time": "yesterday"}, "cannot read the time 'yesterday'"),
        ({"time": "2024-02-30"}, "cannot read the time"),
        ({"time": "2024-01-31 25:00"}, "cannot read the time"),
        ({"time": "2024-01-31 12:00 PST"}, "cannot read the time"),
        ({"time": "26-03-22"}, "cannot read the time"),
        ({"time": "10:00:00"}, "has no date"),
        ({"time": None}, "it has no time"),
        ({"time": "2024-01-31T12:00Z"}, "time zones are mixed"),
        ({"time": 1706702400}, "time zones are mixed"),
        ({"time": "2062-01-31"}, "its time, 2062-01-31, is 38 years after every other line"),
        ({"time": "9999-12-31"}, "its time, 9999-12-31, is"),
    ],
)
def test_bad_line_is_named(tmp_path, suffix, change, message):
    good = {"time": "2024-01-31", "text": "hat", "label": "a", "clicks": 1, "impressions": 10}
    frame = pd.DataFrame([good, good, good | change, good], dtype=object)
    content = (
        frame.to_csv(index=False)
        if suffix == "csv"
        else "\n" + frame.to_json(orient="records", lines=True)
    )
    first = write(tmp_path / "first.jsonl", json.dumps(good))
    with pytest.raises(parabel.DataError, match=f"a.{suffix}, line 4: .*{message}"):
        read([first, write(tmp_path / f"a.{suffix}", content), first])


def test_few_lines_far_ahead_are_refused_or_noted_and_an_old_one_is_harmless(tmp_path):
    usual = ["2024-01-31"] * 200
    with pytest.raises(parabel.DataError, match=r"line 202: .* after all but 1 of the other"):
        read_times(tmp_path, *usual, "2025-03-01", "2025-03-02")
    assert (
        "line 202: its time, 2024-07-31, is 182 days"
        in read(with_times(tmp_path, *usual, "2024-07-31"))[1][0]
    )
    assert read(with_times(tmp_path, "1970-01-01", *usual))[1] == []


def test_days_and_months_that_change_places_and_files_that_differ_are_refused(tmp_path):
    with pytest.raises(parabel.DataError, match=r"line 3: .* the other way round"):
        read_times(tmp_path, "31/01/2024", "01/31/2024")
    timeless = write(tmp_path / "b.csv", "text,label\nhat,a\n")
    with pytest.raises(parabel.DataError, match=r"b.csv, line 2: it has no `time`"):
        read([with_times(tmp_path, "2024-01-31"), timeless])
    with pytest.raises(parabel.DataError, match="only some of its files have times"):
        read([tmp_path / "a.tsv", write(tmp_path / "c.txt", "__label__a hat\n")])


@pytest.mark.parametrize(
    "times",
    [
        [datetime(2024, 1, 31, 12)], pd.Series(pd.to_datetime([NOON], unit="s", utc=True)),
        np.array(["2024-01-31T12"], "datetime64[ns]"), np.array([NOON]),
    ],
)  # fmt: skip
def test_times_in_memory_are_read(times):
    latest = train_small(["hat"], ["a"], times=times).info["clicks"]["latest"]
    assert latest.startswith("2024-01-31T12:00:00")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "relevance", "half_life": "7d"}, "--half-life does nothing without --score"),
        ({"score": "relevance", "times": [1]}, "do nothing without"),
        ({"half_life": "7"}, "not a duration"),
        ({"half_life": "0d"}, "not a duration"),
        ({"half_life": "7d"}, "--half-life needs times"),
        ({"times": pd.Series([None], dtype="Int64")}, "row 0: it has no time"),
        ({"times": [1, 2]}, "has 1 text, but `times` for 2"),
        ({"times": [1], "time_format": "DD/MM"}, "none of day-first"),
        ({"times": [1], "time_format": "%d/%m"}, "no year"),
        ({"weights": [0], "impressions": [9]}, "no line has a click"),
        ({"data": np.ones((1, 3))}, "these rows are vectors"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(parabel.ParabelError, match=message):
        parabel.train(**{"data": ["hat"], "labels": ["a"], "score": "clicks"} | options)


def test_column_that_looks_useful_is_named(tmp_path):
    path = write(tmp_path / "a.csv", "Day,text,label,Impr.\n2024-01-31,hat,a,9\n")
    with pytest.warns(parabel.TrainingWarning) as caught:
        parabel.train(path, score="clicks")
    said = " ".join(str(warning.message) for warning in caught)
    assert "give --time-column 'Day'" in said
    assert "give --impressions-column 'Impr.'" in said
    assert "too few clicks to fit the scores" in said
    with pytest.warns(parabel.TrainingWarning, match="impressions but no clicks"):
        model = train_small(path, time_column="day", impressions_column="impr.")
    assert (model.info["score"], model.info["calibrated"]) == ("click_rate", False)


@pytest.mark.parametrize(
    ("name", "content", "unused"),
    [
        ("a.csv", "text,label\nhat,a\nhat,a\nhat,a\n", "its 2 repeated lines"),
        ("a.csv", "Time,text,label\nnever,hat,a\n", "its column 'Time'"),
        (
            "a.jsonl",
            '{"text": "hat", "labels": ["a"], "impressions": -1}',
            "its column 'impressions'",
        ),
    ],
)
def test_relevance_says_in_one_line_what_it_did_not_use(tmp_path, name, content, unused):
    with pytest.warns(parabel.TrainingWarning) as caught:
        model = parabel.train(write(tmp_path / name, content), rerank=False)
    assert [str(warning.message).partition(": ")[2] for warning in caught] == [
        f"not used: {unused}; to learn which labels get the clicks, give --score clicks"
    ]
    assert model.model_id == parabel.train(["hat"], ["a"], rerank=False).model_id
