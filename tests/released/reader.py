"""A reader and predictor, as `docs/format.md` gives them. It uses none of Parabel's code."""

import json
import math
import re
import struct
from collections import Counter, defaultdict

import msgpack
import numpy as np
import xxhash

from tests.released.words import fingerprints, normalised


def read_file(path):
    """The header's facts, and writable copies of the arrays."""
    data = path.read_bytes()
    magic, version, header_size, size = struct.unpack_from("<8sIIQ", data)
    assert (magic, version in (1, 2), size) == (b"PARABEL\0", True, len(data))
    assert xxhash.xxh3_64_intdigest(data[:-8]) == int.from_bytes(data[-8:], "big")
    header, first = msgpack.unpackb(data[24 : 24 + header_size]), _round_up(24 + header_size, 64)
    return header["facts"], {
        name: np.frombuffer(data, entry["dtype"], entry["length"], first + entry["offset"]).copy()
        for name, entry in header["arrays"].items()
    }


def current_file(store):
    ledger = json.loads((store / "store.json").read_bytes())
    path = store / "models" / f"{ledger['current']}.parabel"
    assert (ledger["format_version"], path.read_bytes()[-8:].hex()) == (1, ledger["current"])
    return path


class Reader:
    """It unpacks the weights into one matrix of features by columns. A row is a dict."""

    def __init__(self, path):
        self.facts, self.arrays = read_file(path)
        self.settings, arrays = self.facts["settings"], self.arrays
        self.roots, self.is_leaf = arrays["forest.roots"].tolist(), arrays["forest.is_leaf"]
        self.starts, self.targets = arrays["forest.node_columns"], arrays["forest.targets"].tolist()
        self.biases = arrays["forest.biases"][:-16].astype(float)
        self.scales = arrays["forest.scales"][:-16].astype(float)
        keys = arrays["vocabulary.terms" if self.facts["input"] == "text" else "columns.seen"]
        keys = keys.tolist() or range(self.facts["n_features"])
        self.features = {key: feature for feature, key in enumerate(keys)}
        self.places = {label: i for i, label in enumerate(arrays["label_counts.labels"].tolist())}
        self.met = Counter()  # the ways of storing weights that the file has
        if self.facts["dense"]:
            steps = arrays["dense_weights.matrix"].reshape(len(self.targets), -1).T[: len(keys)]
        else:
            steps = self._unpack()
        self.weights = steps * self.scales

    def predict(self, given, k=10, beam=10):
        """The label, score and name of the best k, for a text, (indices, values) or a vector."""
        text = normalised(given) if isinstance(given, str) else ""
        row = self._text_row(text) if isinstance(given, str) else self.vector_row(given)
        if not row:
            return []
        smallest_leaf = np.diff(self.starts)[self.is_leaf == 1].min()
        ranked = _in_order(self.search(row, max(beam, math.ceil(k / smallest_leaf))))
        if self.settings["rerank"]:
            pool, best = ranked[: max(k, 24)], ranked[0][1]
            ranked = _in_order({n: self._rescore(text, row, n, s, best) for n, s in pool})
        return [(self._spell(label), score, self._name(label)) for label, score in ranked[:k]]

    def columns(self, node):
        return range(self.starts[node], self.starts[node + 1])

    def vector_row(self, given):
        is_listed, sums = isinstance(given, tuple), defaultdict(float)
        for index, value in zip(*given, strict=True) if is_listed else enumerate(given):
            sums[index] += float(np.float32(value))
        values = {self.features[i]: v for i, v in sums.items() if v and i in self.features}
        return _unit_row(values, 1024 if is_listed and not self.facts["dense"] else None)

    def costs(self, row):
        margins = self.biases + np.array(list(row.values())) @ self.weights[list(row)]
        if self.settings["loss"] == "log":
            return np.logaddexp(0, -margins)
        return np.maximum(0, 1 - margins) ** self.settings["hinge_power"]

    def search(self, row, beam):
        """Algorithm 3: the forest score of every label that is reached."""
        costs, scores = self.costs(row), defaultdict(float)

        def below(cost, node):
            return [(cost + costs[column], self.targets[column]) for column in self.columns(node)]

        for root in self.roots:
            kept = [(0.0, root)]
            while not all(self.is_leaf[node] for _, node in kept):
                steps = [[entry] if self.is_leaf[entry[1]] else below(*entry) for entry in kept]
                kept = sorted(entry for step in steps for entry in step)[:beam]
            for entry in kept:
                for cost, label in below(*entry):
                    scores[label] += math.exp(-cost) / self.settings["trees"]
        return dict(scores)

    def _part(self, offsets, name, i):
        return self.arrays[name][slice(*self.arrays[offsets][i : i + 2])]

    def _spell(self, label):
        if not self.facts["label_strings"]:
            return str(label)
        return self._part("labels.offsets", "labels.data", label).tobytes().decode()

    def _name(self, label):
        if not self.facts["label_names"]:
            return None
        name = self._part("names.offsets", "names.data", self.places[label])
        return name.tobytes().decode() or None

    def _text_row(self, text):
        terms, idf = fingerprints(text, self.settings["ngrams"]), self.arrays["vocabulary.idf"]
        counts = Counter(self.features[term] for term in terms if term in self.features)
        return _unit_row({f: (1 + math.log(n)) * float(idf[f]) for f, n in counts.items()}, 1024)

    def _unpack(self):
        blocks = [
            self.columns(node)[first : first + 256]
            for node in range(len(self.is_leaf))
            for first in range(0, len(self.columns(node)), 256)
        ]
        matrix = np.zeros((len(self.features), len(self.targets)))
        for feature, weights in enumerate(matrix):
            data = self._part("weights.feature_bytes", "weights.runs", feature).tobytes()
            groups = self._part("weights.feature_runs", "weights.run_groups", feature).tolist()
            starts = self._part("weights.feature_runs", "weights.run_starts", feature).tolist()
            self.met["several groups"] += len(groups) > 1
            for group, start in zip(groups, starts, strict=True):
                directory, at = self._directory(data, start)
                for block, size in directory:
                    columns = blocks[256 * group + block]
                    self.met["full block"] += len(columns) == 256
                    self._fill(weights[columns.start : columns.stop], data[at : at + 2 * size])
                    at += 2 * size
        return matrix

    def _directory(self, data, at):
        """Each segment's block and size, and where the first starts."""
        n, at = data[at] + 1, at + 1
        self.met["short run" if n <= 32 else "long run"] += 1
        if n <= 32:
            return zip(data[at : at + n], data[at + n : at + 2 * n], strict=True), at + 2 * n
        bits = int.from_bytes(data[at + 4 : at + 36], "little")
        sizes = np.diff(struct.unpack_from(f"<{n + 1}H", data, at + 36)).tolist()
        blocks = [block for block in range(256) if bits >> block & 1]
        return zip(blocks, sizes, strict=True), at + 36 + 2 * (n + 1)

    def _fill(self, weights, segment):
        signed = np.frombuffer(segment, np.int8)
        is_dense = len(segment) == _round_up(len(weights), 16)
        self.met["dense segment" if is_dense else "sparse segment"] += 1
        if is_dense:
            weights[:] = signed[: len(weights)]
        else:
            weights[list(segment[0::2])] = signed[1::2]

    def _rescore(self, text, row, label, s, best):
        x = self._inputs(text, row, self.places[label], s, max(best, 1e-30))
        *w, u, d = self.arrays["reranker.network"].astype(float).reshape(18, 16)
        return math.exp(-np.logaddexp(0, -(np.maximum(x @ w, 0) @ u + x @ d)))

    def _inputs(self, text, row, place, s, best):
        c, mean_weight = self.arrays["reranker.priors"][2 * place : 2 * place + 2].tolist()
        features = self._part("reranker.vector_offsets", "reranker.features", place).tolist()
        values = self._part("reranker.vector_offsets", "reranker.values", place).tolist()
        shared = [(v, row[f]) for f, v in zip(features, values, strict=True) if f in row]
        own = self._part("reranker.text_offsets", "reranker.texts", place).tobytes()
        n, m, f, p = _match(_pieces(own)[:128], _pieces(text.encode())[:2048])
        size = _round_up(len(self.features), 16) if self.facts["dense"] else len(row)
        log_s, share = math.log(min(max(s, 1e-30), 1)), f / max(n, 1)
        return np.array([
            log_s, -math.sqrt(-log_s), min(s / best, 1), math.log(best), c, mean_weight,
            sum(v * w for v, w in shared), sum(v * v for v, _ in shared),
            share, math.sqrt(n - f), math.sqrt(n), share * 30 / (30 + p),
            math.log(size), p / max(m, 1), 1 / (1 + c), 1,
        ])  # fmt: skip


def _round_up(number, step):
    return -(-number // step) * step


def _unit_row(values, limit):
    kept = sorted(values, key=lambda feature: (-abs(np.float32(values[feature])), feature))[:limit]
    length = math.hypot(*map(values.get, kept))
    return {feature: values[feature] / length for feature in kept}


def _in_order(scores):
    return sorted(scores.items(), key=lambda item: (-item[1], item[0]))


def _pieces(text):
    spaced = re.sub(rb"[^0-9A-Za-z\x80-\xff]+", b" ", b" " + text + b" ")
    return [int.from_bytes(spaced[i : i + 4], "big") for i in range(len(spaced) - 3)]


def _match(label_pieces, row_pieces):
    """n, m, f and p."""
    m = len(row_pieces)

    def slot(piece):
        return (piece * 0x9E3779B1 % 2**32) * max(16 * m, 4096) >> 32

    slots = list(map(slot, row_pieces))
    places = [slots.index(slot(piece)) + 1 for piece in label_pieces if slot(piece) in slots]
    return len(label_pieces), m, len(places), np.mean(places or [m])
