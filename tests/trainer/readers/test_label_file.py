import pytest

import parabel
from model_store.errors import DataError
from model_store.inputs.strings import pack_strings
from model_store.model.labels import Labels
from tests.files import workbook, write
from tests.trainer.readers.outcomes import texts_of
from trainer.readers.label_file import read_label_file
from trainer.readers.options import ReadOptions
from trainer.readers.reading import Reading, Report

URIS = Labels(2, pack_strings([b"http://x.org/a", b"http://x.org/b"]))
NUMBERS = Labels(3, pack_strings([b"0", b"1", b"2"]))
THREE = {"0": b"hats", "1": b"", "2": b"2, 3-diol"}


@pytest.fixture
def report():
    return Report()


@pytest.fixture
def names(tmp_path, report):
    def names(content, known=Labels(3), name="a.txt", **options):  # noqa: B008
        reading = Reading(ReadOptions(**options), report)
        labels, names = read_label_file(write(tmp_path / name, content), reading, known)
        return dict(zip(labels, texts_of(names), strict=True))

    return names


@pytest.mark.parametrize("known", [Labels(3), NUMBERS])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "hats\n\n2, 3-diol\n\n"),
        ("a.csv", 'Name\r\nhats\r\n\r\n"2, 3-diol"'),
        (
            "a.json",
            '{"uid": "Q7", "title": "hats"}\n{"uid": "Q8"}\n{"uid": 9, "title": "2, 3-diol"}',
        ),
        ("a.json", '[{"id": 2, "name": "2, 3-diol"},\n{"id": 0, "name": "hats"}, {"id": "1"}]'),
        ("a.xlsx", workbook(Names=[["id", "name"], [0, "hats"], [1], [2, "2, 3-diol"]])),
    ],
    ids=range(5),
)
def test_names_in_order_or_in_another_form_are_read(names, report, known, name, content):
    assert (names(content, known, name), report.notes) == (THREE, [])


def test_names_that_may_be_shifted_are_refused_or_noted(names, report):
    with pytest.raises(DataError, match=r"2 names, .* numbers up to 2.*nl -ba -v0"):
        names("hats\ncaps\n")
    assert names("My list\nhats\ncaps\ncups\n")["0"] == b"My list"
    assert "'My list' for 0" in report.notes[0]


def test_annifs_csv_vocabulary_has_its_names_after_the_notation(names, report):
    content = 'uri,notation,label_fi,label_en\nhttp://x.org/a,,"hattu, iso",hat\nhttp://x.org/b,7.1,lakki,cap'
    assert list(names(content, URIS).values()) == [b"hattu, iso", b"lakki"]
    assert "taken from 'label_fi'" in report.notes[0]
    assert names("id,keyword,description\n0,hats,long\n") == {"0": b"hats"}
    assert names("0,,hats\n") == {"0": b""}
    assert "second column is empty" in report.notes[-1]


def test_label_file_may_have_an_encoding_of_its_own(names, report):
    content, expected = "0\tcafé\n", {"0": "café".encode()}
    assert names(content, encoding="utf-16") == names(content.encode("utf-16")) == expected
    assert names(content, encoding="cp1252", label_file_encoding="utf-8") == expected
    with pytest.raises(DataError, match="--label-file-encoding cp1252"):
        names(content.encode("cp1252"))
    assert report.notes == []
    assert names(content.encode("cp1252"), encoding="cp1252") == expected
    assert "read in the data's encoding, cp1252, as '0\\tcafé'" in report.notes[0]


@pytest.mark.parametrize(
    ("own", "listed"),
    [
        ("00123", "123"),
        ("123", "00123"),
        ("7", "7.0"),
        ("123456789012345678", "1.23457E+17"),
        ("ab1", "AB1"),
    ],
)
def test_id_that_a_spreadsheet_changed_is_noted(tmp_path, own, listed):
    path = write(tmp_path / "a.tsv", f"{listed}\that\n999999999999\tcap\n")
    with pytest.warns(parabel.TrainingWarning, match=f"get no name.* 1, such as '{own}' and"):
        parabel.train(["a", "b", "c"], [own, "999999999999", "999999999998"], label_file=path)


def test_listed_labels_that_the_least_count_leaves_out_are_noted(tmp_path):
    path = write(tmp_path / "a.tsv", "a\that\nnew\tcap\n")
    with pytest.warns(parabel.TrainingWarning, match="listed labels that have no rows: 1; to find"):
        parabel.train(["x", "y"], ["a", "a"], label_file=path, min_label_count=2)


def test_names_as_nl_numbers_them_are_read(names):
    assert names("     0\thats\n     1\t\n     2\t2\n") == {"0": b"hats", "1": b"", "2": b"2"}


def test_line_of_any_kind_of_space_is_blank(names):
    assert names("0 hats\n\f\n\u3000\n1 caps\n") == {"0": b"hats", "1": b"caps"}


def test_last_line_with_no_end_counts_in_finding_the_separator(names):
    assert names("id,name\n1,hats") == {"1": b"hats"}


@pytest.mark.parametrize(
    ("header", "options", "name", "n_notes"),
    [
        ("Ad ID,Advertiser,Headline", {}, b"acme", 1),
        ("Ad ID,Advertiser,Headline", {"label_file_name_column": "headline"}, b"hats", 0),
        ("Ad,Advertiser,Copy", {"label_file_name_column": "Copy"}, b"hats", 0),
        ("label,advertiser,Name", {}, b"hats", 0),
        ("label,title,description", {}, b"acme", 0),
    ],
)
def test_names_in_a_later_column_are_taken_or_pointed_out(
    names, report, header, options, name, n_notes
):
    assert names(f"{header}\n0,acme,hats\n1,brix,caps\n", **options)["0"] == name
    assert ["--label-file-name-column 'Headline'" in note for note in report.notes] == [
        True
    ] * n_notes


def test_name_column_is_found_in_objects_and_must_exist(names):
    lines = '{"id": 0, "name": "acme", "copy": "hats"}'
    assert names(lines, label_file_name_column="copy") == {"0": b"hats"}
    with pytest.raises(DataError, match="no header with 'copy'"):
        names("0\thats\n", label_file_name_column="copy")


@pytest.mark.parametrize(
    "content",
    [
        'bid,name,label\n7,red hats,0\n8,"caps, blue",1\n',
        'Ads\n\nName;Ad id\nred hats;0\n"caps, blue";1\n',
        'label,name,bid\n0,"red\nhats",7\n1,"caps,\nblue",8\n',
        '0\t"red\nhats"\n1\tcaps, blue\n',
        'label,url,name\n0,"a\n\n""b""\nc","red\nhats"\n1,,"caps, blue"\n',
    ],
    ids=range(5),
)
def test_columns_may_be_in_any_order_and_cells_may_have_several_lines(names, report, content):
    assert (names(content), report.notes) == ({"0": b"red hats", "1": b"caps, blue"}, [])


def test_a_cell_may_span_two_batches(names):
    content = "".join(f'{i},"a\nb\nc",7\n' for i in range(30_000))
    assert names(content) == {str(i): b"a b c" for i in range(30_000)}


def test_stray_quotes_swallow_no_line(names):
    found = names('0\t"big sale\n1\thats\n2\tpipe 12"\n')
    assert found == {"0": b'"big sale', "1": b"hats", "2": b'pipe 12"'}


def test_a_line_of_totals_is_no_label(names, report):
    assert names("label,name,bid\n0,hats,7\nTotal,,7\n") == {"0": b"hats"}
    assert "line 3: it is taken for a line of totals" in report.notes[0]
    assert "Total" in names("label,name,bid\n0,hats,7\nTotal,Total gym,7\n")


def test_names_that_are_numbers_are_noted(names, report):
    names("label,bid,markets\n0,0.5,us\n1,2,mx\n")
    assert "its names are numbers, such as '0.5'" in report.notes[0]


def test_the_datas_labels_may_all_be_at_the_end(names):
    content = "".join(f"{i},hats\n" for i in reversed(range(300)))
    assert names(content) == {str(i): b"hats" for i in range(300)}
