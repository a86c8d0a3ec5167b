"""Tables of ads as people save them."""

import csv
import gzip
import json

import duckdb
import pandas as pd
import polars as pl
import pytest

import parabel

CLEAN = """label,name,bid,zip,markets,in_stock
ad1,"Drill, red",0.31,00123,us|ca,true
ad2,,1200.5,10115,mx,false
new,Zorblat,,,,
"""
ADS = {
    "ad1": {"bid": 0.31, "zip": "00123", "markets": ["us", "ca"], "in_stock": True},
    "ad2": {"bid": 1200.5, "zip": "10115", "markets": ["mx"], "in_stock": False},
    "new": {"bid": None, "zip": None, "markets": None, "in_stock": None},
}
NAMES = {"ad1": "Drill, red", "ad2": None, "new": "Zorblat"}
OBJECTS = [{"label": label, "name": NAMES[label], **cells} for label, cells in ADS.items()]


@pytest.fixture
def read(shop, tmp_path):
    def read(text, name="ads.csv", **options):
        data = text if isinstance(text, bytes) else text.encode()
        (tmp_path / name).write_bytes(data)
        return shop.with_catalogue(tmp_path / name, **options)

    return read


def test_clean_file_has_its_types_and_values(read):
    live = read(CLEAN)
    types = {"bid": "number", "zip": "string", "markets": "list", "in_stock": "boolean"}
    assert live.info["catalogue"] == {
        "catalogue_id": live.catalogue_id, "n_ads": 3, "n_new": 1, "columns": types,
    }  # fmt: skip
    assert {label: live.fields_of(label) for label in ADS} == ADS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("a.csv", "Ads of today,,,,,\n\n" + CLEAN.replace("\nad2", "\n,,,,,\n\nad2")),
        ("a.csv", CLEAN.replace("label,name,bid", " LABEL , Name,Bid").replace("true", "TRUE")),
        ("a.csv", CLEAN.replace("in_stock", "In Stock").replace("false", "0")),
        (
            "a.csv",
            CLEAN.replace("true", "yes").replace("false", " No ").replace("us|ca", "us | ca|"),
        ),
        ("a.csv", CLEAN.replace("0.31", '"0,31"').replace("1200.5", '"1.200,5"')),
        ("a.csv", CLEAN.replace("1200.5", '"1,200.50"').replace("us|ca", "\"['us', 'ca']\"")),
        ("a.csv", CLEAN.replace("\n", ",,\n").rstrip()),
        (
            "a.csv",
            "in_stock;markets;zip;bid;name;label\n;;;;Zorblat;new\nFALSCH;mx;10115;1200,5;;ad2\n"
            "WAHR;us|ca;00123;0,31;Drill, red;ad1\n",
        ),
        ("a.TSV", CLEAN.replace(",", "\t").replace('"Drill\t red"', "Drill, red")),
        ("a.csv.gz", gzip.compress(CLEAN.encode())),
        ("a.jsonl", "".join(json.dumps(ad) + "\n\n" for ad in OBJECTS)),
        (
            "a.txt",
            "".join(
                json.dumps({k: v for k, v in a.items() if v is not None}) + "\n" for a in OBJECTS
            ),
        ),
    ],
)
def test_same_ads_saved_another_way_are_the_same_catalogue(read, name, text):
    assert read(text, name).catalogue_id == read(CLEAN).catalogue_id


def test_frames_and_parquet_are_the_same_catalogue(read, shop, tmp_path):
    wanted, table = read(CLEAN).catalogue_id, pl.DataFrame(OBJECTS)
    (tmp_path / "ads.json").write_text(json.dumps(OBJECTS))
    select = f"SELECT * REPLACE (bid::FLOAT AS bid) FROM '{tmp_path / 'ads.json'}'"
    duckdb.connect().execute(f"COPY ({select}) TO '{tmp_path / 'ads.parquet'}'").close()
    for given in (
        pd.DataFrame(OBJECTS),
        pd.read_csv(tmp_path / "ads.csv", dtype={"zip": str, "bid": "float32"}),
        list(csv.DictReader(CLEAN.splitlines())),
        table,
        table.with_columns(pl.col("bid").cast(pl.Float32)),
        tmp_path / "ads.parquet",
    ):
        assert shop.with_catalogue(given).catalogue_id == wanted


def test_columns_and_types_can_be_named(read):
    text = "sku,Title,brand,size,flag\nnew,Drill,Zorblat,8,1\nad1,,,10,n\n"
    options = {"label_column": "SKU", "name_column": ["brand", "title"]}
    live = read(text, types={"Size": "string", "flag": "boolean"}, **options)
    assert (live.name_of("new"), live.fields_of("new")) == (
        "Zorblat Drill",
        {"size": "8", "flag": True},
    )


@pytest.mark.parametrize("heading", ["Negative Keywords", "negative-keyword", "negativeKeywords"])
def test_negative_keywords_are_known_under_any_usual_heading(read, heading):
    live = read(f"label,{heading}\nad1,[null]|drill\nad2,\n")
    assert [label for label, _ in live.predict("cheap drill")] == ["ad2"]
    assert live.fields_of("ad1") == {heading: ["[null]", "drill"]}


def test_dates_and_accents_match_however_they_were_held(shop):
    starts, brands = pd.to_datetime(["2030-01-15", None]), ["cafe\u0301", "café"]
    live = shop.with_catalogue(
        pd.DataFrame({"label": ["ad1", "ad2"], "starts": starts, "by": brands})
    )
    assert len(live.predict("drill", where={"starts": {"$lte": "2030-01-15"}})) == 1
    assert [len(live.predict("drill", where={"by": brand})) for brand in brands] == [2, 2]


def test_column_with_no_value_yet_can_be_asked_anything(read):
    live = read("label,bid\nad1,\n")
    assert len(live.predict("drill", boost_by="bid")) == 1
    assert live.predict("drill", where={"bid": {"$gt": 0}}).reason == "filtered"


def test_row_of_totals_is_no_ad(read):
    with pytest.warns(parabel.DataWarning, match="line 5: a row of totals is left out"):
        assert read(CLEAN + "Total,,1200.81,,,\n").catalogue_id == read(CLEAN).catalogue_id


def test_long_ids_and_json_strings_stay_strings(read):
    assert read("label,id\nad1,12345678901234567891\n").fields_of("ad1") == {
        "id": "12345678901234567891"
    }
    assert read('{"label": "ad1", "zip": "10115"}', "a.jsonl").fields_of("ad1") == {"zip": "10115"}


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", CLEAN + "\nad1,,1,,,\n", "line 6: the label 'ad1' is also on line 2"),
        ("a.csv", CLEAN + ",Saw,1,,,\n", "line 5: it has no label"),
        (
            "a.csv",
            CLEAN + "ad3,,n/a,,,\n",
            "line 5: bid: this is a number column, and 'n/a' is no number",
        ),
        ("a.csv", CLEAN + "ad3,,nan,,,\n", "line 5: bid: this is a number column"),
        ("a.csv", CLEAN + "ad3,,1e999,,,\n", "line 5: bid: this is a number column"),
        ("a.csv", CLEAN + 'ad3,,"0,5",,,\n', "line 5: bid: this is a number column"),
        (
            "a.csv",
            CLEAN + "ad3,,1,,,tr",
            "line 5: in_stock: this is a boolean column, and 'tr' is no",
        ),
        (
            "a.csv",
            CLEAN + "ad3,Saw,0.",
            "line 5: it has 3 cells, but the header has 6; if the file was not cut",
        ),
        ("a.csv", CLEAN + 'ad3,"Saw, bl', "line 5: a quoted cell does not end"),
        ("a.csv", CLEAN + "ad3,Saw, blue,1,2,us,true\n", "line 5: it has 7 cells"),
        ("a.csv", 'label,bid\nad1,2\nad2,"1,250"\n', "line 3: bid: '1,250' could be 1.25 or 1250"),
        ("a.csv", "label;bid\nad1;1.250\n", "line 2: bid: '1.250' could be 1.25 or 1250"),
        (
            "a.csv",
            "label,negative_keywords\nad1,[free\n",
            "line 2: negative_keywords: cannot read '[free'",
        ),
        ("a.csv", "label,bid,Bid\nad1,1,2\n", "2 columns are named 'bid'"),
        ("a.csv", "sku,bid\nad1,1\n", "(there are 'sku', 'bid'); name yours with --label-column"),
        ("a.csv", "label,bid,by\nad1,1,a\nad2,0,31,\nad3,2,c\n", "line 3: it has 4 cells"),
        ("a.csv", "label,bid\nad1,0.5\nad2,N/A\nad3,NULL\n", "line 3: bid: this is a number"),
        ("a.csv", "", "it is empty"),
        ("a.csv", "label,name\nad1,caf\xe9\n".encode("cp1252"), "line 2: it is not utf-8"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "not a whole gzip file"),
        ("a.jsonl", '{"label": "ad1"}\n\n{"label": "ad2", "bi', "line 3: not valid JSON"),
        (
            "a.jsonl",
            '{"label": "ad1", "bid": {"a": 1}}',
            "line 1: bid: a cell must be a number",
        ),
        ("a.jsonl", '{"label": "ad1"}\n{"label": ["a"]}', "line 2: a label or a name must be text"),
        ("a.jsonl", '{"sku": "ad1"}', 'no column is named "label"'),
        ("a.xls", CLEAN, "a catalogue is a .csv"),
    ],
)
def test_bad_file_is_an_error_that_names_the_cause(read, name, text, words):
    with pytest.raises(parabel.DataError) as error:
        read(text, name)
    assert words in str(error.value)
    assert name in str(error.value)


@pytest.mark.parametrize("types", ["bid", "bid=float", "cpc=number", "cpc=string"])
def test_wrong_types_are_refused(read, types):
    with pytest.raises(parabel.OptionError, match="--types"):
        read(CLEAN, types=types)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("label,title\nnew,Drill\n", "new ads that have no name"),
        ("label,name\nAD1,Drill\n", "'AD1' is taken for a new ad, though the model has 'ad1'"),
        ('label,markets\nad1,us|ca\nad2,"us, mx"\n', "line 3: markets: 'us, mx' is kept whole"),
        ("label,markets\nad1,us;ca\nad2,us\n", "line 2: markets: 'us;ca' is kept whole"),
        ("label,ends\nad1,15/01/2030\n", "line 2: ends: '15/01/2030' is compared as text"),
        ('label,bid\nad1,0.3\nad2,"1,250"\n', "line 3: bid: '1,250' is read as 1250"),
        ("label,bid,us\nad1,1\nad2,2,yes\n", "line 2: it has 2 cells, but the header has 3"),
        ("label,ends\nad1,2030/01/15\n", "is compared as text"),
        ("label,bid\n", "it has no ads"),
        (",label\n0,ad1\n", "a column that has no name is left out"),
    ],
)
def test_doubtful_file_is_read_with_a_warning(read, text, words):
    with pytest.warns(parabel.DataWarning, match=words):
        read(text)


def test_ids_that_a_spreadsheet_stripped_of_zeros_get_a_warning():
    model = parabel.train(["red drill", "blue sofa"], [["00123"], ["00456"]], rerank=False)
    with pytest.warns(parabel.DataWarning, match="'123' is taken for a new ad.* has '00123'"):
        model.with_catalogue([{"label": 123, "name": "Drill"}])


@pytest.mark.parametrize(
    "cells",
    [
        ("$0.31", "$1,200.50"),
        ("0,31\xa0€", "1.200,50 €"),
        ("R$ 0,31", "R$ 1200,5"),
        ("£.31", "1200.5"),
    ],
)
@pytest.mark.parametrize("types", [None, "bid=number"])
def test_amounts_in_one_currency_are_numbers(read, cells, types):
    live = read(
        'label,bid\nad1,"{}"\nad2,"{}"\nad3,"{}"\n'.format(*cells, cells[0].replace("31", "4")),
        types=types,
    )
    assert [live.fields_of(f"ad{i}")["bid"] for i in (1, 2, 3)] == [0.31, 1200.5, 0.4]


def test_amounts_in_two_currencies_are_refused_unless_they_are_strings(read):
    text = "label,bid\nad1,$1\nad2,€2\n"
    with pytest.raises(parabel.DataError, match=r"line 3: bid: '€2' is beside amounts in \$"):
        read(text)
    assert read(text, types="bid=string").fields_of("ad2") == {"bid": "€2"}


def test_column_that_is_named_a_list_is_split_at_commas_if_it_has_no_bar(read):
    live = read('label,markets\nad1,"us, ca"\nad2,mx;us\n', types="markets=list")
    assert [live.fields_of(ad)["markets"] for ad in ("ad1", "ad2")] == [["us", "ca"], ["mx", "us"]]
