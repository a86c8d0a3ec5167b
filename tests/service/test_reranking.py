import pytest

import parabel
from tests.released.reader import Reader


@pytest.fixture(scope="module")
def weighted_file(pages, tmp_path_factory):
    path = tmp_path_factory.mktemp("reranking") / "model"
    weights = [[len(label) for label in labels] for labels in pages[1]]
    parabel.train(*pages, weights=weights, sources="trees").save(path)
    return path


def test_scores_match_the_naive_twin(weighted_file, pages):
    model, twin = parabel.load(weighted_file), Reader(weighted_file)
    assert model.info["calibrated"]
    for text in (
        "torvex x200 cordless 18v drill, with battery",
        "--- cordles drills... drill!",
        "tv",
        "größe 42: waterproof hiking boots " + "for trail and town; " * 150 + "rain jacket",
        " ".join(pages[0][:1000]),  # of more features than a row keeps
    ):
        labels, scores, _ = zip(*twin.predict(text), strict=True)
        found = model.predict(text)
        assert tuple(p.label for p in found) == labels
        assert [p.score for p in found] == pytest.approx(scores, rel=1e-3)
