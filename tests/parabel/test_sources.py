"""Choosing the sources, and what `train` says of them."""

import json
import re

import numpy as np
import pytest

import parabel
from parabel.pipeline.sources import describe_gains
from tests.servers import run_parabel, running_server
from tests.shop import TRAINING, train_shop, write_names
from trainer.embeddings import training

pytestmark = pytest.mark.slow


def test_text_gets_more_than_trees_by_default_and_needs_format_2(text_model):
    assert "words" in text_model.info["sources"]
    assert text_model.info["format_version"] == 2


@pytest.mark.parametrize("settings", [{"sources": "trees"}, {"rerank": False}, {"preset": "paper"}])
def test_trees_alone_are_written_as_format_1(pages, settings):
    info = parabel.train(*pages, trees=1, **settings).info
    assert (info["sources"], info["format_version"]) == (["trees"], 1)


def test_names_may_be_in_any_order_case_or_container(shop_file, tmp_path):
    for sources, threads in (
        (" Embeddings, TREES,words", 1),
        (["words", "trees", "embeddings"], 3),
    ):
        model = train_shop(tmp_path, sources=sources, threads=threads)
        assert model.model_id == parabel.load(shop_file).model_id


def test_rounds_of_training_change_no_byte(shop_file, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_ROUND_BATCHES", 7)
    assert train_shop(tmp_path).model_id == parabel.load(shop_file).model_id


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"sources": "words"}, "trees must be among them"),
        ({"sources": ""}, "trees must be among them"),
        ({"sources": "trees,bm25"}, "'bm25' is none of trees, words, embeddings"),
        ({"sources": 3}, "expected names"),
        ({"sources": "trees,words", "rerank": False}, "need the re-ranker"),
        ({"sources": "trees,words", "preset": "paper"}, "need the re-ranker"),
    ],
)
def test_wrong_sources_are_named(pages, settings, words):
    with pytest.raises(parabel.OptionError, match=words):
        parabel.train(*pages, **settings)


def test_vectors_have_only_trees(matrices):
    with pytest.raises(parabel.OptionError, match="need rows of text"):
        parabel.train(*matrices, sources="trees,embeddings")


def test_source_that_cannot_be_made_is_warned_of(pages):
    with pytest.warns(parabel.TrainingWarning) as caught:
        parabel.train(pages[0][:100], pages[1][:100], sources="trees,words")
    assert "`words` is left out, since it needs the re-ranker" in str(caught[-1].message)


def test_without_label_text_no_source_reads_a_name(tmp_path):
    with pytest.warns(parabel.TrainingWarning) as caught:
        model = train_shop(tmp_path, label_text=False)
    assert any("`words` is left out, since no label's text" in str(w.message) for w in caught)
    assert model.info["sources"] == ["trees", "embeddings"]
    assert model.predict("kühlschrank").reason == "no_known_features"


def test_gains_are_beside_the_sources_that_are_used():
    figures = np.array([0.30, 0.40, 0.29, 0.40, 0.35, 0.52])
    assert describe_gains(["trees", "embeddings"], figures) == [
        "trees:      P@1 30.0, R@10 40.0",
        "words:      P@1 29.0 (-1.0), R@10 40.0 (+0.0), so it is left out",
        "embeddings: P@1 35.0 (+5.0), R@10 52.0 (+12.0)",
    ]


def test_commands_and_routes_give_the_sources_and_the_mended_words(shop_file, tmp_path):
    rows = [{"text": text, "labels": own} for text, own in zip(*TRAINING, strict=True)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = "--label-file", write_names(tmp_path / "names"), "--trees", 1, "--max-leaf", 50
    flags += "--sources", "trees,words,embeddings", "--out", "m"
    trained = run_parabel("train", "rows.jsonl", *flags, cwd=tmp_path).stdout
    assert (tmp_path / "m").read_bytes() == shop_file.read_bytes()
    assert re.search(
        r"Sources: trees, words, embeddings\..*\n  trees: .*\n  words: .*\(\+", trained
    )

    shown = run_parabel("predict", shop_file, "gefrierfch", "--explain", "-k1").stdout
    assert re.search(r"german.*words", shown)
    assert re.search("gefrierfch.*gefrierfach", shown)
    (tmp_path / "new.jsonl").write_text('{"text": "gefrierfch", "labels": ["german"]}\n')
    with running_server("serve", shop_file) as server:
        reply = server.predict(text="gefrierfch", explain=True, k=1).body
        (batched,) = server.batch([{"text": "gefrierfch", "explain": True, "k": 1}]).body["results"]
    assert reply["read_as"] == batched["read_as"] == {"gefrierfch": "gefrierfach"}
    assert "words" in reply["predictions"][0]["found_by"]
    flags = "--input", "new.jsonl", "--out", "out.csv", "--explain", "-k1"
    assert run_parabel("predict", shop_file, *flags, cwd=tmp_path).returncode == 0
    header, line = (tmp_path / "out.csv").read_text().splitlines()
    assert (header.endswith("found_by,read_as"), "gefrierfach" in line) == (True, True)

    flags = "new.jsonl", "--report", "report.html"
    assert (
        "without training rows" in run_parabel("evaluate", shop_file, *flags, cwd=tmp_path).stdout
    )
    assert "without training rows" in (tmp_path / "report.html").read_text()
