"""The pages of `evaluate --report` and `sweep --report`."""

import base64
import html
import json
import re
import sys
from xml.etree import ElementTree

import pytest

import parabel
from parabel.cli.demo_data import write_pages
from parabel.reports.destination import check_report
from parabel.reports.sweep import unbeaten
from tests.files import write
from tests.servers import run_parabel

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="alert(1)"> & $\\frac$'


def read_page(path):
    """Its text, its plots' count, and its tables' rows. It must load nothing from outside."""
    page = path.read_text()
    sources = re.findall(r' (?:src|href)="([^"]*)"', page)
    for source in sources:
        kind, _, image = source.partition(",")
        assert kind == "data:image/svg+xml;base64"
        assert ElementTree.fromstring(base64.b64decode(image)).tag.endswith("svg")
    rows = [re.findall("<t[dh][^>]*>(.*?)</t", row) for row in re.findall("<tr.*?</tr>", page)]
    return page, len(sources), rows


def test_evaluation_has_every_part_and_users_text_stays_text(text_file, tmp_path):
    data, report = tmp_path / "test.jsonl", tmp_path / "report.html"
    write_pages(data, 200, seed=1)
    odd = {"id": "<i>7", "text": f"Drill {MARKUP}", "labels": [f"<b>{MARKUP}"]}
    write(data, '{"text": "no labels"}\n' + json.dumps(odd) + "\n" + data.read_text())
    result = run_parabel(
        "evaluate", text_file, data, "--json", "--min-score", 0.33, "--report", report
    )
    metrics, (page, n_plots, rows) = json.loads(result.stdout), read_page(report)
    assert re.findall("<h2>(.*?)</h2>", page) == [
        "Metrics by k", "Choosing a threshold", "Calibration", "Frequent and rare labels",
        "Why labels were missed", "Latency", "Example misses",
    ]  # fmt: skip
    assert n_plots == 6
    assert ["5", *(f"{metrics[f'{n}@5']:.2f}" for n in ("P", "nDCG", "PSP", "PSnDCG", "R"))] in rows
    kept = [f"{metrics[f'{name}@5']:.1f}" for name in ("precision", "recall", "answered")]
    assert ["0.33", *kept] in [row[:4] for row in rows]
    for text in (odd["text"], odd["labels"][0], "row 2, id <i>7"):
        assert html.escape(text) in page
        assert text not in page


def test_sweep_prints_and_plots_every_result(pages_file, tmp_path):
    report = tmp_path / "sweep.html"
    grid = "--trees", "1", "--trees", "2", "--rerank", "no", "--beam", "1, 5"
    result = run_parabel("sweep", pages_file, pages_file, *grid, "--report", report)
    header, *lines, _ = (line.split() for line in result.stdout.splitlines())
    assert header[:3] == ["trees", "beam", "P@1"]
    assert [line[:2] for line in lines] == [["1", "1"], ["1", "5"], ["2", "1"], ["2", "5"]]
    _, n_plots, rows = read_page(report)
    assert n_plots == 4
    assert [row[1:4] for row in rows[1:]] == [line[:3] for line in lines]


def test_the_front_has_the_results_that_none_beats_in_both():
    assert unbeaten(costs=[3, 1, 2, 2, 4], gains=[7, 5, 4, 6, 7]) == [1, 3, 0]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("data.html", "overwrite the data"),
        ("report.pdf", "ends in .html"),
        ("folder.html", "not a plain file"),
        ("nowhere/report.html", "there is no folder"),
    ],
)
def test_a_report_that_cannot_be_written_is_refused_first(name, words, tmp_path):
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(parabel.OptionError, match=words):
        check_report(tmp_path / name, [write(tmp_path / "data.html", "a")], {})


def test_without_matplotlib_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(parabel.OptionError, match="`plots` extra"):
        check_report(tmp_path / "report.html", [], {})
