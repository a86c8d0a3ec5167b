"""The pages of `evaluate --report` and `sweep --report`."""

import base64
import html
import itertools
import json
import re
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import parabel
from loadtests.pages import write_pages
from parabel.reports.destination import check_report
from parabel.reports.plots import name_points
from parabel.reports.sweep import _assign_styles, worthwhile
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
    [lowest] = [float(row[1]) for row in rows if len(row) == 6 and row[0] == "50"]
    model = parabel.load(text_file)
    below, at = (parabel.evaluate(model, data, min_score=s) for s in (lowest - 0.001, lowest))
    assert below["precision@5"] < 50 <= at["precision@5"]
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
    blocks = [np.full(100, gain) for gain in (7.0, 5.0, 4.0, 6.0, 7.0)]
    assert worthwhile([3, 1, 2, 2, 4], blocks, slack=0.1) == [1, 3, 0]


def test_the_front_leaves_out_what_chance_explains():
    first = np.tile([0.0, 1.0], 500)
    lucky = 1 - first  # it wins 500 rows and loses 490
    lucky[1:20:2] = 1
    steady = first.copy()  # it wins 10 rows and loses none
    steady[0:20:2] = 1
    assert lucky.sum() == steady.sum()
    assert worthwhile([100, 200], [first, lucky], slack=0.1) == [0]
    assert worthwhile([100, 200], [first, steady], slack=0.1) == [0, 1]
    assert worthwhile([100, 105], [first, steady], slack=0.1) == [1]


def test_the_beam_has_a_style_however_many_options_vary():
    names = "trees", "max_leaf", "rerank", "beam"
    results = [SimpleNamespace(options=dict.fromkeys(names, value)) for value in (1, 2)]
    assert _assign_styles(results) == {"color": "beam", "marker": "trees", "fillstyle": "max_leaf"}


def test_names_of_close_points_do_not_overlap():
    axes = Figure((4.6, 3.2)).add_subplot(xlim=(0, 1), ylim=(0, 1))
    points = [(0.5 + i / 500, 0.5 + i / 900) for i in range(8)]
    name_points(axes, {point: f"#{i}: beam 10" for i, point in enumerate(points)}, points)
    axes.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in axes.texts]
    assert len(boxes) == 8
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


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
    with pytest.raises(
        parabel.OptionError, match=r"`plots` extra.*python.* -m pip install matplotlib"
    ):
        check_report(tmp_path / "report.html", [], {})
