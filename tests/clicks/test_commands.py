"""A day of an ad team, on the command line, and the other ways in."""

import json
import pickle

import numpy as np
import pytest
from sklearn.base import clone

from parabel import ParabelClassifier
from tests.clicks.logs import DAY, FICKLE, N_DAYS, START, shop_lines, write_log
from tests.parabel.test_commands import assert_one_line_error
from tests.servers import run_parabel, running_server

pytestmark = pytest.mark.slow


def test_train_update_check_and_serve(log_file, tmp_path):
    def run(*words):
        return run_parabel(*words, cwd=tmp_path)

    trained = run(
        "train", log_file, "-o", "old", "--score", "clicks", "--no-rerank", "--holdout", 0.05
    )
    assert "Scores are shares of a text's next clicks. Half-life: " in trained.stdout
    assert "\nunseen texts " in trained.stdout
    assert run("publish", "old", "store").returncode == 0
    old, moved = (tmp_path / "old").read_bytes(), [(START + N_DAYS * DAY, FICKLE, "new ad")] * 300
    day = write_log(tmp_path / "day.csv", shop_lines(range(N_DAYS, N_DAYS + 1)) + moved)
    assert_one_line_error(run("update", "old", day, "-o", "./old"), "would overwrite the model")
    assert_one_line_error(run("update", "store", day, "-o", "store/store.json"), "is in the store")
    updated = run("update", "store", day, "-o", "new")
    assert updated.stdout.startswith("Took in 709 lines")
    assert (tmp_path / "old").read_bytes() == old
    assert "hit@1" in run("publish", "new", "store", "--check", day, "--per-click").stdout
    back = run("publish", "old", "store", "--check", day, "--per-click")
    assert (back.returncode, "hit@1 falls by" in back.stderr) == (3, True)
    assert "lacks the clicks from" in run("publish", "old", "store", "--canary", 5).stderr
    assert "lacks the clicks from" in run("promote", "store").stderr
    assert run("rollback", "store").returncode == 0
    assert (
        "For each of 709 clicks, on all texts"
        in run("compare", "old", "new", day, "--per-click").stdout
    )
    measured = run("evaluate", "new", day, "--per-click", "--json", "--report", "report.html")
    section = (tmp_path / "report.html").read_text().partition("Metrics for each click")[2]
    assert f">{json.loads(measured.stdout)['clicks']['hit@1']:.2f}<" in section
    assert json.loads(run("inspect", "store", "--json").stdout)["score"] == "clicks"
    with running_server("serve", tmp_path / "store") as server:
        first = server.predict(text=FICKLE, explain=True).body["predictions"][0]
        assert (first["label"], first["found_by"]) == ("new ad", ["clicks"])
        assert server.get("/models").body["models"][0]["clicks"]["latest"].startswith("2026-01-21T")


@pytest.mark.filterwarnings("ignore:.*too few clicks to fit")
def test_estimator_takes_score_as_a_parameter_and_keeps_the_method():
    estimator = clone(ParabelClassifier(half_life="1d").set_params(score="clicks"))
    texts, times = ["hat"] * 3, ["2026-01-01", "2026-01-01", "2026-01-09"]
    fitted = pickle.loads(
        pickle.dumps(estimator.fit(texts, ["a", "a", "b"], times=times, clicks=[9] * 3))
    )
    assert (fitted.get_params()["score"], fitted.model_.info["score"]) == ("clicks", "clicks")
    assert fitted.score(["hat", "hat"], ["a", "b"], sample_weight=[1, 3]) == 0.75
    ones = np.eye(12, dtype=int)[[2, 2, 11]]
    assert estimator.fit(texts, ones, times=times, clicks=[9] * 3).predict(["hat"]).argmax() == 11
