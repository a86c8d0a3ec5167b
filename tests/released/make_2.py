"""Train format 2's models on synthetic rows, fill a store, and write down their answers.

    python -m tests.released.make_2 tests/released/v2

The folder must be new: what has been released is never made again.
"""

import itertools
import json
import random
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import parabel
from model_store.store.changes import publish
from parabel.catalogues import recompiler
from tests.catalogue.ads import editor, make_ad, write_ads
from tests.released.cases import ask_2
from tests.released.make import BRANDS, KINDS, PAGE, PRODUCTS, TEXTS

NAMES = {
    f"ad{number}": " ".join(words)
    for number, words in enumerate(itertools.product(BRANDS, KINDS, [*PRODUCTS, "jigsaw"]))
}
CLICKED = [label for label, name in NAMES.items() if not name.endswith("jigsaw")]
START, DAY, N_DAYS = 1_772_323_200, 86_400, 10

TYPED = [
    "torvex cordless drill", "cordless drill", "cordles drlil", "steel kettle", "steel ketle",
    "brewlane kettles", "rainjacket", "water proof hiking boots", "zukov cafe table 18 v",
    "steel jigsaw", "чайники", "lucky dip",
]  # fmt: skip
OPTIONS = [
    {"k": 30, "beam": 2},
    {"explain": True},
    {"min_score": 0.05},
    {"tail": 1},
    {"exclude_labels": ["ad0"], "negative_keywords": ["ombrio", "[ad224]"]},
    {"candidates": ["ad0", "ad3", "ad15", "ad100", "unheard of"]},
]
TARGETING = [
    {"fields": ["bid", "markets", "in_stock", "advertiser", "tier"]},
    {"where": {"markets": "mx", "in_stock": True}},
    {"where": {"$or": [{"bid": {"$gt": 3}}, {"tier": "gold"}], "advertiser": {"$ne": "big"}}},
    {"where": {"bid": None}},
    {"boost_by": "bid", "fields": ["bid"]},
    {"max_per": {"advertiser": 1}},
]
OF_NEW_ADS = ["frostvane snowthrower", "snowthrowr", "zorblat kettle", "used drill", "steel saw"]


def draw_clicks(days, n_a_day):
    """A few ads get most of them. A query has its ad's product, and perhaps more of its name."""
    rng, lines = random.Random(str(days)), []
    ads = random.Random(0).sample(CLICKED, len(CLICKED))
    for day, _ in itertools.product(days, range(n_a_day)):
        label = ads[int(len(ads) * rng.random() ** 2)]
        brand, rest = NAMES[label].lower().split(" ", 1)
        product = PRODUCTS[int(label[2:]) % (len(PRODUCTS) + 1)]
        text = rng.choice([f"{brand} {rest}", rest, f"{brand} {product}"])
        text += rng.choice(["", "", "", " sale", " cheap", " for men", " new"])
        lines.append((START + day * DAY + rng.randrange(DAY), text, label))
    return dict(zip(("times", "data", "labels"), map(list, zip(*sorted(lines), strict=True))))  # noqa: B905


def with_impressions(log):
    rng = random.Random(0)
    shown = [rng.randint(2, 40) for _ in log["data"]]
    return log | {"impressions": shown, "weights": [rng.randint(0, n // 2) for n in shown]}


def next_day(day):
    """It brings a label that training never saw."""
    log = draw_clicks([day], 200)
    log["data"][-3:], log["labels"][-3:] = ["lucky dip"] * 3, [f"day{day}"] * 3
    return log


def train_models(scratch):
    (scratch / "names").write_text("".join(f"{a}\t{name}\n" for a, name in NAMES.items()), "utf-8")
    log = draw_clicks(range(N_DAYS), 600)
    common = {"label_file": scratch / "names", "max_leaf": 30, "trees": 1}
    every = "trees,words,embeddings"
    for sources in ("trees,words", "trees,embeddings", every):
        name = "text" if sources == every else sources.removeprefix("trees,")
        yield name, parabel.train(log["data"], log["labels"], sources=sources, **common)
    shares = parabel.train(**log, score="clicks", half_life="3d", sources=every, **common)
    yield "shares", parabel.update(shares, **next_day(N_DAYS))
    rates = parabel.train(**with_impressions(log), score="clicks", rerank=False, **common)
    yield "rates", parabel.update(rates, **with_impressions(next_day(N_DAYS)))


def make_store(folder, scratch):
    """A model of each format, a canary, and a catalogue whose base and delta each have new and
    renamed ads. Gives the ads after each change.
    """
    store, rng = folder / "store", random.Random(0)
    publish(folder.with_name("v1") / "text.parabel", store, note="format 1")
    publish(folder / "text.parabel", store)
    base = [make_ad(label, rng) for label in list(NAMES)[20:] + list(NAMES)[:5]]
    base[0] |= {"name": "Zorblat kettle"}
    base[-5] |= {"negative_keywords": ["used", '"drill bits"', "[cordless drill]"]}
    base.append(make_ad("early", rng) | {"name": "Frostvane Snowthrower, two stage"})
    delta = [make_ad(label, rng) | {"tier": "gold"} for label in ["ad3", "ad7", "ad40", "late"]]
    delta[2:] = delta[2] | {"name": "Zorblat saw"}, delta[3] | {"name": "Steel snow saw 电钻"}
    gone = ["ad1", "ad112"]
    editor(store).set(write_ads(scratch / "set.jsonl", base))
    publish(folder / "shares.parabel", store, canary=50, recompile=recompiler(1))
    editor(store).upsert(write_ads(scratch / "upsert.jsonl", delta))
    editor(store).remove(write_ads(scratch / "gone.jsonl", [{"label": label} for label in gone]))
    first = {ad["label"]: ad for ad in base}
    second = first | {ad["label"]: first.get(ad["label"], {}) | ad for ad in delta}
    return [first, second, {label: ad for label, ad in second.items() if label not in gone}]


def model_cases():
    yield from ({"row": text, "options": {}} for text in TEXTS)
    yield from ({"row": text, "options": {"explain": True}} for text in TYPED)
    yield {"options": {"html": PAGE}}
    yield from ({"row": text, "options": some} for text in TYPED[:3:2] for some in OPTIONS)


def store_cases(store):
    keys = {store.for_key(f"user{n}").model_id: f"user{n}" for n in range(20)}.values()
    for key, text in itertools.product(keys, [*TYPED[:4], *OF_NEW_ADS]):
        for options in [{"explain": True}, *TARGETING]:
            yield {"row": text, "options": options | {"key": key}}


def has_near_tie(model, case):
    """Another CPU's rounding could then change the order."""
    options = case["options"] | {"k": case["options"]["k"] + 1}
    answer = ask_2(model, case | {"options": options})
    worths = np.array(answer["scores"])
    if "boost_by" in options:
        worths *= [fields["bid"] or 0 for fields in answer["fields"]]
    return bool((np.diff(np.sort(worths)) <= 5e-3 * np.sort(worths)[1:]).any())


def main(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        for name, model in train_models(Path(scratch)):
            model.save(folder / f"{name}.parabel")
        history = make_store(folder, Path(scratch))
    lines, infos = [], {}
    for path in [*sorted(folder.glob("*.parabel")), folder / "store"]:
        model = parabel.load(path)
        infos[path.name] = model.info
        for case in store_cases(model) if path.is_dir() else model_cases():
            case["options"] = {"k": 4} | case["options"]
            while case["options"]["k"] > 1 and has_near_tie(model, case):
                case["options"]["k"] -= 1
            if not has_near_tie(model, case):
                lines.append(json.dumps({"model": path.name, **case, "answer": ask_2(model, case)}))
    (folder / "answers.jsonl").write_text("\n".join(lines) + "\n")
    (folder / "models.json").write_text(json.dumps(infos, indent=1) + "\n")
    (folder / "catalogues.jsonl").write_text("".join(json.dumps(ads) + "\n" for ads in history))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
