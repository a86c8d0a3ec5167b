"""Targeting, auctions and new ads, on a set that has a `catalogue.csv.gz`."""

import random
import tempfile
from pathlib import Path

import parabel
from benchmarks.catalogue.ads import Ads
from benchmarks.catalogue.searches import search_tables
from benchmarks.data import Pair, chosen_pairs, data_parser
from benchmarks.measure import median_times
from benchmarks.pages import PAGE, publish, table
from benchmarks.queries import Test, of_model, read_test

CATALOGUE_PAGE = PAGE.with_name("catalogue.md")
_NEW_SHARES = 0.05, 0.5  # of the ads that have no rows


def new_ads_table(pair: Pair, model: parabel.Model, ads: Ads, test: Test, folder: Path) -> str:
    """Some ads are left out of the label file, and come with the catalogue instead."""
    counts = model._file.contents.labels.counts
    rowless = [label for label, count in zip(model.labels, counts, strict=True) if count == 0]
    rows = [
        [
            "ads added later",
            "queries",
            "R@10 when listed",
            "when added",
            "share kept",
            "R@10 of all ads",
            "one query, beside a plain one",
        ]
    ]
    for share in _NEW_SHARES:
        later = set(random.Random(0).sample(rowless, round(share * len(rowless))))
        lines = (f"{ad['label']}\t{ad['name']}\n" for ad in ads.rows if ad["label"] not in later)
        (folder / "names.tsv").write_text("".join(lines))
        live = parabel.train(pair.train, label_file=folder / "names.tsv").with_catalogue(ads.rows)
        kept = [(text, truth & later) for text, truth in zip(*test, strict=True) if truth & later]
        own = Test(*map(list, zip(*kept, strict=True)))
        listed, added = (of_model(one).grade(own)[1] for one in (model, live))
        overall = " → ".join(f"{of_model(one).grade(test)[1]:.1f}" for one in (model, live))
        rounds = median_times([model.predict, live.predict], test.texts)
        ratio = sorted(rounds[:, 1] / rounds[:, 0])[len(rounds) // 2]
        figures = f"{listed:.1f}", f"{added:.1f}", f"{added / listed:.1%}", overall, f"{ratio:.2f}×"
        rows.append([f"{len(later):,}", f"{len(kept):,}", *figures])
    return table(rows)


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    for pair in chosen_pairs(arguments, ["queries"]):
        if not (path := pair.train.with_name("catalogue.csv.gz")).exists():
            continue
        model, test = parabel.train(pair.train, label_file=pair.label_file), read_test(pair)
        ads = Ads(model, path)
        tables = search_tables(model, model.with_catalogue(path), ads, test)
        sections = dict(zip(["recall", "times", "auctions"], tables, strict=True))
        with tempfile.TemporaryDirectory(prefix="parabel-bench-") as folder:
            sections["new"] = new_ads_table(pair, model, ads, test, Path(folder))
        publish(sections, arguments.docs, CATALOGUE_PAGE)


if __name__ == "__main__":
    main()
