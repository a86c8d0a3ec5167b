import pytest

import parabel
from model_store.model_file import open_model
from model_store.strings import pack_strings
from service.options import SearchOptions
from service.searcher import POOL, Query, Searcher
from tests.twins import NaiveReranker


@pytest.fixture(scope="module")
def weighted_file(pages, tmp_path_factory):
    path = tmp_path_factory.mktemp("reranking") / "model"
    weights = [[len(label) for label in labels] for labels in pages[1]]
    parabel.train(*pages, weights=weights).save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "torvex x200 cordless 18v drill, with battery",
        "--- cordles drills... drill!",
        "tv",
        "größe 42: waterproof hiking boots " + "for trail and town; " * 150 + "rain jacket",
    ],
    ids=["title", "misspelt", "short", "long"],
)
def test_scores_match_the_naive_twin(weighted_file, text):
    searcher, rows = Searcher(open_model(weighted_file).contents), pack_strings([text.encode()])
    query = Query(rows, 0, searcher.plan(rows, SearchOptions())._replace(k=POOL, pool=0))
    labels, scores, _ = searcher.rank_one(query)
    row, twin = dict(zip(*searcher.row(query), strict=True)), NaiveReranker(weighted_file)
    expected = {
        label: twin.score(text, row, label, float(score), float(scores[0]))
        for label, score in zip(labels.tolist(), scores, strict=True)
    }
    best = sorted(expected, key=expected.get, reverse=True)[:10]
    ranking = parabel.load(weighted_file).predict_many([text])
    assert ranking.indices[0].tolist() == best
    assert ranking.scores[0].tolist() == pytest.approx([expected[i] for i in best], rel=1e-3)
