"""A predictor for format 2, as `docs/format-2.md` gives it. It uses none of Parabel's code."""

import itertools
import math

import numpy as np

from tests.released.mending import Lexicon, Mending
from tests.released.reader import Reader, _in_order, _round_up
from tests.released.tokens import pieces_of, tokens_of
from tests.released.words import normalised

FOREST_INPUTS = [
    "log_score", "root_cost", "share_of_best", "log_best", "log_count", "mean_weight", "cosine",
    "term_coverage", "gram_coverage", "grams_missing", "label_length", "earliness", "row_length",
    "relative_place", "rarity", "one",
]  # fmt: skip


class Reader2(Reader):
    def __init__(self, path):
        super().__init__(path)
        self.numbers, sources = list(self.places), self.facts["sources"]
        self.lexicon = Lexicon(self.facts, self.arrays) if "words" in sources else None
        self.has_embeddings = "embeddings" in sources

    def predict(self, text, k=10, beam=10):
        """The label and score of the best k, and the sources that found it."""
        inputs, finders = self.candidates(text, k, beam)
        ranked = _in_order({label: self._probability(x) for label, x in inputs.items()})
        return [(self._spell(label), score, finders[label]) for label, score in ranked[:k]]

    def candidates(self, text, k=10, beam=10):
        """By label number: its inputs by name, and the sources that propose it."""
        text, depth, found, parts = normalised(text), max(k, 24), {}, {}
        if self.lexicon:
            mending = Mending(self.lexicon, text)
            text, parts["words"] = mending.text, WordSearch(self, mending)
        if self.has_embeddings:
            parts["embeddings"] = VectorSearch(self, text)
        row = self._text_row(text)
        if not row and not any(part.is_known for part in parts.values()):
            return {}, {}
        smallest_leaf = np.diff(self.starts)[self.is_leaf == 1].min()
        scores = self.search(row, max(beam, math.ceil(k / smallest_leaf))) if row else {}
        found["trees"] = [label for label, _ in _in_order(scores)[:depth]]
        for name, part in parts.items():
            found[name] = [self.numbers[place] for place in part.best(24) + part.best(depth)]
        best, inputs = max([*scores.values(), 1e-7]), {}
        for label in set().union(*found.values()):
            place, score = self.places[label], scores.get(label, 0)
            x = self._inputs(text, row or {None: 0}, place, max(score, 1e-7), best)
            inputs[label] = dict(zip(FOREST_INPUTS, x, strict=True))
            inputs[label]["share_of_best"] = min(score / best, 1)
            for part in parts.values():
                inputs[label] |= part.inputs(place)
        return inputs, {label: [name for name in found if label in found[name]] for label in inputs}

    def _probability(self, inputs):
        x = np.zeros(_round_up(len(self.facts["inputs"]), 16))
        x[: len(self.facts["inputs"])] = [inputs[name] for name in self.facts["inputs"]]
        odds = 0.0
        for block in self.arrays["reranker.network"].astype(float).reshape(-1, 17 * len(x) + 16):
            w, u, d = np.split(block, [16 * len(x), 16 * len(x) + 16])
            odds += np.maximum(x @ w.reshape(-1, 16), 0) @ u + x @ d
        return math.exp(-np.logaddexp(0, -odds))


class WordSearch:
    """It scores every label, with no postings."""

    def __init__(self, reader, mending):
        self.reader, self.mending, self.groups = reader, mending, mending.groups
        self.is_known, arrays = bool(self.groups), reader.arrays
        heaviest = sorted(self.groups, key=lambda group: -np.float32(group.weight))[:32]
        places, norms = arrays["postings.places"].tolist(), arrays["postings.norms"].tolist()
        scores = [norm * self.gain(heaviest, p) for p, norm in zip(places, norms, strict=True)]
        self.ranked = [(places[rank], s) for rank, s in _in_order(dict(enumerate(scores))) if s]

    def words(self, place):
        return self.reader._part("label_words.offsets", "label_words.words", place).tolist()

    def gain(self, groups, place):
        own = self.words(place)
        return sum(g.weight * max([0, *(q for w, q in g.options if w in own)]) for g in groups)

    def best(self, depth):
        return [place for place, _ in self.ranked[:depth]]

    def inputs(self, place):
        mending, groups, words = self.mending, self.groups, self.words(place)
        mass, idf = float(self.reader.arrays["label_words.masses"][place]), mending.lexicon.idf
        best, tenth = (self.ranked[i][1] if i < len(self.ranked) else 0 for i in (0, 9))
        q, matches, own = [0.0] * len(groups), [], []
        for at, word in enumerate(words):
            options = {g: dict(group.options).get(word, 0) for g, group in enumerate(groups)}
            own.append(max([0, *options.values()]))
            for g, quality in options.items():
                if quality > q[g]:
                    q[g] = quality
                    matches.append((at, g))
        weights, n_tokens = np.array([g.weight for g in groups]), max(len(mending.tokens), 1)
        total, gain, covered = weights.sum(), weights @ q, np.dot(own, [idf[w] for w in words])
        score, numbers = gain / max(mass**0.5, 1e-6), [g.is_number for g in groups]
        n_numbers = sum(1 for g, is_number in enumerate(numbers) if is_number and q[g])
        steps = [(b - a, h - g) for (a, g), (b, h) in itertools.pairwise(matches)]
        n_pairs = sum(apart <= 1 and step == 1 for apart, step in steps)
        ats, gs = zip(*matches, strict=True) if matches else ((), ())
        of_last = [at for at, g in matches if g == len(groups) - 1]
        return {
            "word_score": score**0.5,
            "word_share": score / max(best, score, 1e-6),
            "word_best": best / max(total**0.5, 1e-6),
            "word_tenth": tenth / max(best, 1e-6),
            "row_mass": total**0.5,
            "row_words": 1 / n_tokens,
            "evidence": mending.evidence,
            "share_mended": mending.n_mended / n_tokens,
            "share_unknown": mending.n_unknown / n_tokens,
            "row_coverage": _share(gain, total),
            "exact_coverage": _share(weights @ (np.array(q) == 1), total),
            "words_missing": _root(len(groups) - sum(q)),
            "words_found": _root(sum(q)),
            "numbers_missing": _root(sum(numbers) - n_numbers),
            "numbers_found": _root(n_numbers),
            "first_word_found": q[0] if q else 0,
            "last_word_found": q[-1] if q else 0,
            "heaviest_found": q[weights.astype("f4").argmax()] if q else 0,
            "label_coverage": _share(covered, mass),
            "label_words_missing": _root(len(words) - sum(own)),
            "mass_missing": _root(mass - covered),
            "row_pairs": _share(n_pairs, len(groups) - 1),
            "label_pairs": _share(n_pairs, len(words) - 1),
            "in_order": _share(sum(step == 1 for _, step in steps), sum(q) - 1),
            "label_start": 1 / (1 + ats[0]) if matches else 0,
            "label_end": 1 / (len(words) - ats[-1]) if matches else 0,
            "last_word_place": (len(words) - of_last[-1]) ** -0.5 if of_last else 0,
            "density": _share(sum(own), ats[-1] - ats[0] + 1) if matches else 0,
            "row_start": (1 + min(gs)) ** -0.5 if matches else 0,
            "row_end": (len(groups) - max(gs)) ** -0.5 if matches else 0,
        }


class VectorSearch:
    def __init__(self, reader, text):
        self.arrays = arrays = reader.arrays
        pieces = {term: i for i, term in enumerate(arrays["pieces.terms"].tolist())}
        terms = pieces_of(tokens_of(text))
        known = [pieces[term] for term in terms if term in pieces]
        self.share = len(known) / max(len(terms), 1)
        self.is_known = self.share > 0.6 or any(term & 1 and term in pieces for term in terms)
        parts = self._vectors("pieces")[known].sum(axis=0).reshape(2, 64)
        vector = (parts / np.maximum(np.linalg.norm(parts, axis=1, keepdims=True), 1e-20)).ravel()
        self.cosines = self._vectors("label_vectors") @ vector
        self.of_nodes = self._vectors("clusters") @ vector
        tops = self.cosines[arrays["clusters.positions"][self.best(24)]].tolist() or [0]
        self.closest, self.tenth = tops[0], tops[:10][-1]

    def _vectors(self, name):
        scales = self.arrays[f"{name}.scales"].astype(float)
        both = self.arrays[f"{name}.values"].reshape(-1, 64).astype(int)
        return np.hstack([(both + 8) % 16 - 8, both // 16]) * scales[:, None]

    def best(self, depth):
        starts, stops, children, places = (
            self.arrays[f"clusters.{name}"] for name in ("starts", "stops", "children", "places")
        )
        width = max(6, 2 * (int(math.log2(len(places))) - 12), depth // 4)
        kept, reached = [0] * (self.share > 0), []
        while kept:
            leaves = [node for node in kept if children[node] == children[node + 1]]
            reached += [at for node in leaves for at in range(starts[node], stops[node])]
            below = [child for node in kept for child in range(*children[node : node + 2])]
            kept = sorted(below, key=lambda node: (-self.of_nodes[node], node))[:width]
        return places[sorted(reached, key=lambda at: (-self.cosines[at], at))[:depth]].tolist()

    def inputs(self, place):
        cosine = self.cosines[self.arrays["clusters.positions"][place]]
        return {
            "closeness": cosine,
            "closeness_gap": min(cosine - self.closest, 0),
            "closest": self.closest,
            "closest_lead": self.closest - self.tenth,
            "pieces_known": self.share,
        }


def _share(part, whole):
    return min(part / max(whole, 1e-6), 1)


def _root(number):
    return max(number, 0) ** 0.5
