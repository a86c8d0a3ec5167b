"""How many trees a model gets, when the user does not say."""

import pytest

import parabel
from parabel.pipeline import learning
from tests.shop import TRAINING, write_names

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::parabel.TrainingWarning")]


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "_FEW_LABELS", 100)
    names = write_names(tmp_path / "names")
    return lambda **settings: parabel.train(*TRAINING, label_file=names, **settings)


def test_other_sources_that_help_leave_one_tree_as_if_it_were_asked_for(train):
    model = train()
    assert model.info["settings"]["trees"] == 1
    assert model.model_id == train(trees=1).model_id


def test_sources_that_add_too_little_leave_the_three_that_could_be_asked_for(train, monkeypatch):
    asked = train(trees=3)
    assert asked.info["settings"]["trees"] == 3
    monkeypatch.setattr(learning, "_LEAST_GAIN", 1.0)
    assert train().model_id == asked.model_id


@pytest.mark.parametrize("settings", [{"sources": "trees"}, {"rerank": False}])
def test_trees_alone_are_three(train, settings):
    assert train(**settings).info["settings"]["trees"] == 3


def test_few_labels_keep_three(train, monkeypatch):
    monkeypatch.setattr(learning, "_FEW_LABELS", 10_000)
    assert train().info["settings"]["trees"] == 3
