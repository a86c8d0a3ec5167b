import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

import parabel
from loadtests.pages import make_pages, write_pages
from model_store.store.changes import publish
from tests.samples import embeddings, topic_matrices
from tests.servers import running_server
from tests.shop import train_shop

# No deadline, because the first example may compile a kernel.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100
)
settings.load_profile("seeded")

# A shell's background job starts with Ctrl-C ignored, and so would the commands that it runs.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("PARABEL_DATA"):
        pytest.skip("PARABEL_DATA does not name the folder of real data sets")
    return Path(os.environ["PARABEL_DATA"])


@pytest.fixture(scope="session")
def pages():
    """Synthetic texts, and their label lists."""
    return tuple(map(list, zip(*make_pages(2000, seed=0), strict=True)))


@pytest.fixture(scope="session")
def pages_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("pages") / "pages.jsonl"
    write_pages(path, 2000, seed=0)
    return path


@pytest.fixture(scope="session")
def text_model(pages):
    return parabel.train(*pages, max_leaf=20)


@pytest.fixture(scope="session")
def text_file(text_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "text.parabel"
    text_model.save(path)
    return path


@pytest.fixture(scope="session")
def other_model(pages):
    """As good as `text_model`, with other answers."""
    return parabel.train(*pages, max_leaf=20, seed=1)


@pytest.fixture(scope="session")
def other_file(other_model, text_file):
    other_model.save(text_file.with_name("other.parabel"))
    return text_file.with_name("other.parabel")


@pytest.fixture(scope="session")
def shop_file(tmp_path_factory):
    """A model with every source."""
    folder = tmp_path_factory.mktemp("shop")
    train_shop(folder).save(folder / "shop.parabel")
    return folder / "shop.parabel"


@pytest.fixture
def store(text_file, tmp_path):
    publish(text_file, tmp_path / "store")
    return tmp_path / "store"


@pytest.fixture(scope="session")
def matrices():
    return topic_matrices(n_rows=600, n_features=120, n_labels=90)


@pytest.fixture(scope="session")
def vector_model(matrices):
    return parabel.train(*matrices, max_leaf=8, arity=4)


@pytest.fixture(scope="session")
def vector_file(vector_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "vector.parabel"
    vector_model.save(path)
    return path


@pytest.fixture(scope="session")
def dense_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "dense.parabel"
    parabel.train(*embeddings(600, 37, 90), max_leaf=8, arity=4).save(path)
    return path


@pytest.fixture(scope="session")
def text_server(text_file):
    with running_server("serve", text_file) as server:
        yield server


@pytest.fixture(scope="session")
def vector_server(vector_file):
    with running_server("serve", f"ads={vector_file}", "--max-body", 100_000) as server:
        yield server
