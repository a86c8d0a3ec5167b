"""A table of ads is refused, or else each of its ads is found by each of its own cells."""

import warnings

import parabel
from model_store.catalogue.values import NEGATIVE_KEYWORDS, fold_column
from tests.files import write
from tests.fuzz.models import stored_model
from tests.trainer.readers.outcomes import folder_or_refusal

QUICK_RUNS = 100


def seeds():
    return [
        b"label,name,bid,markets,in_stock\nad1,Drill,0.31,us|ca,true\nnew,Caf\xc3\xa9,1e3,,no\n",
        b"Ads\r\nLabel;Bid;zip;negative keywords\r\n"
        b'ad2;1.200,5;00123;"""a b""|[c]"\r\n;;;\r\n7;-3;;\r\n',
        b"label\ttags\tday\nad3\t['a', 14]\t2030-12-31\nad4\tb\t\nTotal\t\t\n",
        b'{"label": "a", "bid": 2, "tags": ["a", "b"]}\n{"label": 6, "name": null, "on": false}\n',
    ]


def check(data):
    with folder_or_refusal() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", parabel.DataWarning)
        path = write(folder / ("ads.jsonl" if data.startswith(b"{") else "ads.csv"), data)
        model = stored_model().with_catalogue(path, threads=1)
        _check_ads(model)


def _check_ads(model):
    def served(**options):
        return {label for label, _ in model.predict("torvex", 1000, candidates=labels, **options)}

    labels = list(model.labels)
    ads = served()
    assert len(ads) == model.info["catalogue"]["n_ads"]
    for label in sorted(ads)[:3]:
        for column, cell in model.fields_of(label).items():
            if fold_column(column) not in ("label", "name", NEGATIVE_KEYWORDS):
                value = cell[0] if isinstance(cell, list) else cell
                try:
                    assert label in served(where={column: value})
                    assert label not in served(where={column: {"$ne": value}})
                except parabel.OptionError as error:
                    raise AssertionError(column) from error
