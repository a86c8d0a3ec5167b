"""Train format 1's models on synthetic rows, and write down their answers.

    python -m tests.released.make tests/released/v1

The folder must be new: what has been released is never made again.
"""

import itertools
import json
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse

import parabel
from model_store.store.changes import publish, rollback
from tests.released.cases import ask
from tests.samples import embeddings, topic_matrices

PRODUCTS = [
    "drill", "circular saw", "hiking boots", "kettle", "rain jacket", "3/4 hose", "café table",
    "Straßenkarte", "чайник", "电钻", "コーヒー", "กาต้มน้ำ", "केतली", "전기 드릴", "مثقاب",
]  # fmt: skip
KINDS = ["cordless", "steel", "waterproof", "18v", "1.5 l", "größe 42", "无线"]
BRANDS = ["Torvex", "Ombrio™", "Brewlane", "Žukov"]
EXTRAS = ["for men", "with case", "new", "on sale", "free returns", "1,000 sold", "ΝΈΟΣ"]

PAGE = """<!DOCTYPE html><title>Torvex drill &amp; case</title><script>kettle()</script>
<meta name=description content="Cordless, 18V"><nav>hiking boots</nav><h1>无线电钻</h1>
<p>St<b>ee</b>l&nbsp;body<p hidden>rain jacket<footer>free returns</footer>"""
TEXTS = [
    "Torvex cordless drill with case",
    "waterprof hiking boot for men, zzz",
    "ＳＴＥＥＬ ket\u00adtle 1.5 L, 1,000 sold",
    "OMBRIO™ ¾ hose",
    "CAFE\u0301 TABLE, STRASSENKARTE GRÖSSE 42",
    "ŽUKOV ЧАЙНИК νέος",
    "无线电钻18v",
    "ｺｰﾋｰ กาต้มน้ำ",
    "केतली 전기 드릴 مثقاب",
    "drill\0saw\ud800kettle\u200bsteel 🙂",
    "kettle\U0001e4d0steel \U0001e030drill\ua7cb",  # letters that came after Unicode 14.0
    "drill drill drill saw " + "é" * 300 + " new" * 700 + " kettle",
    "zzz qqq",
    "",
]
TEXT_OPTIONS = [
    {"k": 30, "beam": 2},
    {"explain": True},
    {"min_score": 0.2},
    {"min_score": 1},
    {"tail": 1},
    {"exclude_labels": ["Cordless-DRILL", "sku 0"]},
    {"negative_keywords": ["drill", "电钻", "circular saw"], "explain": True},
    {"candidates": ["steel kettle", "cordless drill", "SKU-0", "unheard of"]},
    {"candidates": []},
]


def text_rows(n_rows, seed):
    rng = random.Random(seed)
    texts, labels = [], []
    for _ in range(n_rows):
        brand, kind, product, extra = map(rng.choice, (BRANDS, KINDS, PRODUCTS, EXTRAS))
        texts.append(f"{brand} {kind} {product} {extra}")
        queries = [product, f"{kind} {product}", f"SKU-{PRODUCTS.index(product)}"]
        labels.append(rng.sample(queries, rng.randint(1, 3)))
    return texts, labels


def text_model():
    """With weights, names, label texts and a re-ranker. One label has a name and no rows."""
    texts, labels = text_rows(2600, seed=0)
    weights = [[len(label) for label in row] for row in labels]
    names = [f"SKU-{i}\tTorvex {product}\n" for i, product in enumerate([*PRODUCTS, "jigsaw"])]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "names.tsv")
        path.write_text("".join(names), "utf-8")
        return parabel.train(
            texts, labels, weights=weights, label_file=path, max_leaf=12, arity=4, trees=2
        )


def vector_models():
    """Each has columns that training never saw. The sparse one's labels are numbers, with gaps."""
    x, y = (matrix.toarray() for matrix in topic_matrices(900, 50, 300))
    x, y = np.insert(x, [3, 20], 0, axis=1), np.insert(y, [0, 100], 0, axis=1)
    yield "sparse", x, parabel.train(scipy.sparse.csr_array(x), y, trees=2, max_leaf=2, prune=0.3)
    x, labels = embeddings(1600, 21, 40)
    x[:, 5] = 0
    yield "dense", x, parabel.train(x, labels, max_leaf=8, arity=4, rerank=True)


def make_store(store, scratch):
    """Three versions with other settings, of which the last is rolled back."""
    texts, labels = text_rows(400, seed=1)
    many = [[*row, f"ad {i % 200}"] for i, row in enumerate(labels)]
    for note, their_labels, settings in (
        ("", labels, {"preset": "paper", "ngrams": 1, "max_leaf": 30}),
        ("log loss, für später", labels, {"loss": "log", "ngrams": 3, "max_leaf": 30}),
        ("one wide leaf", many, {"ngrams": 1, "max_leaf": 1000, "prune": 0.2}),
    ):
        parabel.train(texts, their_labels, trees=1, rerank=False, **settings).save(scratch)
        publish(scratch, store, note=note)
    rollback(store)


def text_cases(options):
    yield from ({"row": text, "options": {}} for text in TEXTS)
    yield {"options": {"html": PAGE, "explain": True}}
    for text, some in itertools.product([TEXTS[0], TEXTS[6] + " 钢 kettle"], options):
        yield {"row": text, "options": some}


def vector_cases(x):
    rows = x[:4].astype(float).round(3).tolist()
    listed = {"indices": [20, 3, 5, 0, 20], "values": [1, 2, -0.5, 1, 0.25]}
    for row in [*rows, listed, {"indices": [1, 1], "values": [1, -1]}]:
        yield {"row": row, "options": {}}
    for options in (
        {"k": 30, "beam": 1},
        {"tail": 0.5},
        {"exclude_labels": ["1", "2"], "negative_keywords": ["3"]},
        {"candidates": ["0", "1", "7", "39", "101", "301"]},
    ):
        yield {"row": rows[1], "options": options}


def has_near_tie(model, case):
    """Another CPU's rounding could then change the order."""
    options = case["options"] | {"k": case["options"]["k"] + 1}
    scores = np.sort(ask(model, case | {"options": options})["scores"])
    return bool((np.diff(scores) < 3e-4 * scores[1:]).any())


def main(folder):
    folder.mkdir()
    text_model().save(folder / "text.parabel")
    cases = {"text.parabel": text_cases(TEXT_OPTIONS)}
    for name, x, model in vector_models():
        model.save(folder / f"{name}.parabel")
        cases[f"{name}.parabel"] = vector_cases(x)
    with tempfile.TemporaryDirectory() as scratch:
        make_store(folder / "store", Path(scratch, "model"))
    for path in sorted(folder.glob("store/models/*.parabel")):
        cases[path.relative_to(folder).as_posix()] = text_cases(TEXT_OPTIONS[1:2])
    lines, infos = [], {}
    for name, its_cases in cases.items():
        model = parabel.load(folder / name)
        infos[name] = model.info
        for case in its_cases:
            case["options"] = {"k": 4} | case["options"]
            while case["options"]["k"] > 1 and has_near_tie(model, case):
                case["options"]["k"] -= 1
            if not has_near_tie(model, case):
                lines.append(json.dumps({"model": name, **case, "answer": ask(model, case)}))
    (folder / "answers.jsonl").write_text("\n".join(lines) + "\n")
    (folder / "models.json").write_text(json.dumps(infos, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
