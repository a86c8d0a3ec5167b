"""A synthetic shop: short queries, and ads with names, of which half have no rows."""

import random

import parabel
from loadtests.pages import make_pages

N_ADS = 2000
OTHER_NAMES = {
    "german": "Kühlschrank mit Gefrierfach",
    "french": "cafetière à piston, œuf dur",
    "turkish": "ışıklı çaydanlık",
    "russian": "зелёный электрический чайник",
    "greek": "ηλεκτρικός βραστήρας",
    "arabic": "إبريق شاي كهربائي ٢٥٠",
    "hebrew": "קומקום חשמלי",
    "hindi": "बिजली की केतली",
    "chinese": "无线电钻 套装",
    "japanese": "電気ケトル ステンレス",
    "thai": "กาต้มน้ำไฟฟ้า",
    "timber": "2x4 stud 3/4 in. 1250",
    "apart": "shower head",
    "together": "showerhead holder",
    "wordless": "—!",
}
NAMES = {f"ad{i}": title for i, (title, _) in enumerate(make_pages(N_ADS, seed=3))} | OTHER_NAMES


def queries(n_rows, seed, ads=range(N_ADS // 2)):
    """Texts and label lists. A query has some of its ad's words, and now and then another."""
    rng, texts, labels = random.Random(seed), [], []
    for _ in range(n_rows):
        label = f"ad{rng.choice(ads)}"
        words = NAMES[label].lower().replace(",", "").split()
        kept = sorted(rng.sample(range(len(words)), rng.randint(3, 5)))
        more = rng.choice([[], [], [], ["cheap"], ["bargain"], [f"{words[0]}ware"]])
        texts.append(" ".join([words[i] for i in kept] + more))
        labels.append([label])
    return texts, labels


TRAINING = queries(2000, 0)
TRAINING[1][0].append("wordless")


def write_names(path):
    path.write_text("".join(f"{label}\t{name}\n" for label, name in NAMES.items()), "utf-8")
    return path


def train_shop(folder, **settings):
    settings = {"sources": "trees,words,embeddings", "trees": 1, "max_leaf": 50} | settings
    return parabel.train(*TRAINING, label_file=write_names(folder / "names"), **settings)
