import pytest

from model_store.errors import DataError
from model_store.model.labels import Labels
from tests.files import write
from tests.trainer.readers.outcomes import texts_of
from trainer.readers.label_file import read_label_file


@pytest.fixture
def names(tmp_path):
    def names(content):
        labels, names = read_label_file(write(tmp_path / "a.txt", content), "utf-8", Labels(3))
        return dict(zip(labels, texts_of(names), strict=True))

    return names


@pytest.mark.parametrize(
    "content", ["hats\nred shoes\ncaps\n", "hats\n2\ncaps\n", "a\n1,2-diol\nb"]
)
def test_names_without_their_numbers_are_refused_with_the_cure(names, content):
    with pytest.raises(DataError, match="nl -ba -v0"):
        names(content)


def test_names_as_nl_numbers_them_are_read(names):
    assert names("     0\thats\n     1\t\n     2\t2\n") == {"0": b"hats", "1": b"", "2": b"2"}


def test_line_of_any_kind_of_space_is_blank(names):
    assert names("0 hats\n\f\n\u3000\n1 caps\n") == {"0": b"hats", "1": b"caps"}


def test_last_line_with_no_end_counts_in_finding_the_separator(names):
    assert names("id,name\n1,hats") == {"1": b"hats"}
