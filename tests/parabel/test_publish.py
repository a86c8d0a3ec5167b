"""The store's commands."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

import parabel
from parabel.cli.publish import publish_model
from parabel.cli.serve import name_models
from parabel.judging import gate
from parabel.judging.gate import Check
from tests.servers import run_parabel

pytestmark = pytest.mark.slow


def test_check_turns_down_a_worse_model_and_rollback_undoes_a_publish(
    store, pages, pages_file, text_model, other_model, other_file, tmp_path
):
    parabel.train(pages[0][:100], pages[1][:100]).save(tmp_path / "worse")
    refused = run_parabel("publish", tmp_path / "worse", store, "--check", pages_file)
    assert refused.returncode == 3
    assert "P@1 falls by" in refused.stderr.splitlines()[-1]
    assert f"{parabel.evaluate(text_model, pages_file)['P@5']:.2f}" in refused.stdout

    options = ["--check", pages_file, "--max-drop", 3, "--note", "nightly\n\x1b[31m"]
    assert run_parabel("publish", other_file, store, *options).returncode == 0
    info = json.loads(run_parabel("inspect", store, "--json").stdout)
    first, second = info.pop("versions")
    assert info == other_model.info
    assert (first["model_id"], first["current"], first["note"]) == (text_model.model_id, False, "")
    assert (second["current"], second["note"]) == (True, "nightly\n\x1b[31m")
    times = [datetime.fromisoformat(version["published_at"]) for version in (first, second)]
    assert times[0] < times[1] < datetime.now(UTC)

    assert text_model.model_id in run_parabel("rollback", store).stdout
    *_, current, last = run_parabel("inspect", store).stdout.splitlines()
    assert current.split()[:2] == ["current", text_model.model_id]
    assert last.endswith(r"nightly\n\x1b[31m")


def test_check_that_could_never_fail_is_refused(store, other_file, text_model, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "drill", "labels": ["never seen"]}')
    result = run_parabel("publish", other_file, store, "--check", tmp_path / "a.jsonl")
    assert (result.returncode, parabel.load(store).model_id) == (2, text_model.model_id)
    assert "can check nothing" in result.stderr


def test_model_that_takes_other_rows_is_published_with_a_warning(store, vector_file):
    result = run_parabel("publish", vector_file, store)
    assert result.returncode == 0
    assert "takes text, but the new one vectors of width 120" in result.stderr


def test_model_that_loses_calibration_is_published_with_a_warning(store, pages, tmp_path):
    parabel.train(*pages, rerank=False).save(tmp_path / "plain")
    result = run_parabel("publish", tmp_path / "plain", store)
    assert result.returncode == 0
    assert "only the current model is calibrated" in result.stderr


def test_store_that_fails_to_answer_does_not_let_an_unfit_canary_in(
    store, vector_file, monkeypatch
):
    def fail(*_):
        raise parabel.StoreError("the bucket does not answer")

    monkeypatch.setattr(gate, "open_version", fail)
    with pytest.raises(parabel.StoreError):
        publish_model(vector_file, store, [], {"canary": 5})
    assert "canary" not in parabel.load(store).info


@pytest.mark.parametrize(
    ("p1", "p5", "named"), [(45.8, 15.9, ""), (45.79, 99, "P@1"), (99, 15.89, "P@5")]
)
def test_drop_of_exactly_the_limit_passes(p1, p5, named):
    fault = Check({"P@1": 46.3, "P@5": 16.4}, {"P@1": p1, "P@5": p5}).fault(0.5)
    assert (fault or "")[:3] == named


def test_models_are_named():
    paths = name_models(["ads=a/b=c", "x/one.parabel", "two.parabel"])
    assert paths == {
        "ads": Path("a/b=c"),
        "default": Path("x/one.parabel"),
        "two": Path("two.parabel"),
    }
    for arguments in (["a=x", "a=y"], ["x", "default=y"], ["x", "no good"]):
        with pytest.raises(parabel.OptionError, match="a name of its own"):
            name_models(arguments)
