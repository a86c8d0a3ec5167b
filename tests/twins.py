"""Naive twins of the kernels, written from `docs/format.md` and the paper. They share no code."""

import re
import struct
from collections import defaultdict

import msgpack
import numpy as np

BLOCK, GROUP = 256, 256


def read_file(path):
    """The header's facts, and writable copies of the arrays."""
    data = path.read_bytes()
    _, _, header_size, _ = struct.unpack_from("<8sIIQ", data)
    header = msgpack.unpackb(data[24 : 24 + header_size])
    first = -(-(24 + header_size) // 64) * 64
    return header["facts"], {
        name: np.frombuffer(data, entry["dtype"], entry["length"], first + entry["offset"]).copy()
        for name, entry in header["arrays"].items()
    }


class NaiveForest:
    """A model's weights as one dense matrix of features by columns."""

    def __init__(self, path):
        facts, arrays = read_file(path)
        self.settings = facts["settings"]
        self.roots, self.is_leaf = arrays["forest.roots"].tolist(), arrays["forest.is_leaf"]
        self.starts, self.targets = arrays["forest.node_columns"], arrays["forest.targets"].tolist()
        self.biases = arrays["forest.biases"][: len(self.targets)].astype(float)
        self.scales = arrays["forest.scales"][: len(self.targets)].astype(float)
        self.n_dense = self.n_sparse = self.n_long = 0
        self.seen = arrays["columns.seen"] if len(arrays.get("columns.seen", ())) else slice(None)
        if facts["dense"]:
            size = len(np.zeros(facts["n_features"])[self.seen])
            steps = arrays["dense_weights.matrix"].reshape(len(self.targets), -1)[:, :size].T
        else:
            steps = self._unpack(arrays)
        self.weights = steps * self.scales
        self.terms, self.idf = arrays.get("vocabulary.terms"), arrays.get("vocabulary.idf")

    def feature(self, word):
        bits = 0xCBF29CE484222325
        for character in word:
            bits = (bits ^ ord(character)) * 0x100000001B3 % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            bits = (bits ^ bits >> shift) * factor % 2**64
        return self.terms.tolist().index(bits | 1)

    def _unpack(self, arrays):
        blocks = [
            self.columns(node)[first : first + BLOCK]
            for node in range(len(self.is_leaf))
            for first in range(0, len(self.columns(node)), BLOCK)
        ]
        runs, feature_runs = arrays["weights.runs"].tobytes(), arrays["weights.feature_runs"]
        matrix = np.zeros((len(feature_runs) - 1, len(self.targets)))
        for feature, row in enumerate(matrix):
            for run in range(feature_runs[feature], feature_runs[feature + 1]):
                at = int(
                    arrays["weights.feature_bytes"][feature] + arrays["weights.run_starts"][run]
                )
                directory, at = self._directory(runs, at)
                for block, size in directory:
                    columns = blocks[int(arrays["weights.run_groups"][run]) * GROUP + block]
                    self._fill(row[columns.start : columns.stop], runs[at : at + 2 * size])
                    at += 2 * size
        return matrix

    def _directory(self, runs, at):
        """Each segment's block and size, and where the first starts."""
        n, at = runs[at] + 1, at + 1
        if n <= 32:
            return zip(runs[at : at + n], runs[at + n : at + 2 * n], strict=True), at + 2 * n
        self.n_long += 1
        bits = int.from_bytes(runs[at + 4 : at + 36], "little")
        sizes = np.diff(struct.unpack_from(f"<{n + 1}H", runs, at + 36)).tolist()
        blocks = [block for block in range(GROUP) if bits >> block & 1]
        return zip(blocks, sizes, strict=True), at + 36 + 2 * (n + 1)

    def _fill(self, weights, segment):
        signed = np.frombuffer(segment, np.int8)
        if len(segment) == -(-len(weights) // 16) * 16:
            weights[:] = signed[: len(weights)]
            self.n_dense += 1
        else:
            weights[list(segment[0::2])] = signed[1::2]
            self.n_sparse += 1

    def columns(self, node):
        return range(self.starts[node], self.starts[node + 1])

    def labels_under(self, node):
        targets = [self.targets[column] for column in self.columns(node)]
        if self.is_leaf[node]:
            return targets
        return [label for child in targets for label in self.labels_under(child)]

    def path_columns(self, label):
        return [
            column
            for node, is_leaf in enumerate(self.is_leaf)
            for column in self.columns(node)
            if label
            in ([self.targets[column]] if is_leaf else self.labels_under(self.targets[column]))
        ]

    def losses(self, x):
        margins = x[self.seen] / np.linalg.norm(x[self.seen]) @ self.weights + self.biases
        if self.settings["loss"] == "log":
            return np.logaddexp(0, -margins)
        return np.maximum(0, 1 - margins) ** self.settings["hinge_power"]

    def search(self, x, beam):
        """Algorithm 3: the score of every label that a beam reaches."""
        losses, scores = self.losses(x), defaultdict(float)

        def below(cost, node):
            return [(cost + losses[column], self.targets[column]) for column in self.columns(node)]

        for root in self.roots:
            kept = [(0.0, root)]
            while not all(self.is_leaf[node] for _, node in kept):
                steps = [[entry] if self.is_leaf[entry[1]] else below(*entry) for entry in kept]
                kept = sorted(entry for step in steps for entry in step)[:beam]
            for entry in kept:
                for cost, label in below(*entry):
                    scores[label] += np.exp(-cost) / len(self.roots)
        return dict(scores)

    def path_products(self, x):
        """Each label's product of likelihoods from the root, averaged over the trees."""
        likelihoods, scores = np.exp(-self.losses(x)), defaultdict(float)

        def visit(node, product):
            for column in self.columns(node):
                if self.is_leaf[node]:
                    scores[self.targets[column]] += product * likelihoods[column] / len(self.roots)
                else:
                    visit(self.targets[column], product * likelihoods[column])

        for root in self.roots:
            visit(root, 1.0)
        return dict(scores)


class NaiveReranker:
    """For a model whose labels were all trained, so that a label's place is its number."""

    def __init__(self, path):
        _, arrays = read_file(path)
        self.arrays = {name.removeprefix("reranker."): array for name, array in arrays.items()}

    def score(self, text, row, label, s, b):
        """`row` maps features to values; s and b are the label's forest score and the best."""
        x = self._inputs(text, row, label, s, b)
        *w, u, d = self.arrays["network"].astype(float).reshape(18, 16)
        return 1 / (1 + np.exp(-(np.maximum(x @ w, 0) @ u + x @ d)))

    def _inputs(self, text, row, label, s, b):
        c, mean_weight = self.arrays["priors"].reshape(-1, 2)[label]
        vector = slice(*self.arrays["vector_offsets"][label : label + 2])
        terms = zip(self.arrays["features"][vector], self.arrays["values"][vector], strict=True)
        shared = [(value, row[feature]) for feature, value in terms if feature in row]
        own = self.arrays["texts"][slice(*self.arrays["text_offsets"][label : label + 2])]
        theirs, ours = _pieces(own.tobytes())[:128], _pieces(text.encode())[:2048]
        n, m = len(theirs), len(ours)

        def slot(piece):
            return (piece * 0x9E3779B1 % 2**32) * max(16 * m, 4096) >> 32

        slots = list(map(slot, ours))
        places = [slots.index(slot(piece)) + 1 for piece in theirs if slot(piece) in slots]
        f, p = len(places), np.mean(places or [m])
        return np.array([
            np.log(s), -np.sqrt(-np.log(s)), min(s / b, 1), np.log(b), c, mean_weight,
            sum(v * w for v, w in shared), sum(v * v for v, _ in shared),
            f / max(n, 1), np.sqrt(n - f), np.sqrt(n), f / max(n, 1) * 30 / (30 + p),
            np.log(len(row)), p / max(m, 1), 1 / (1 + c), 1,
        ])  # fmt: skip


def _pieces(text):
    spaced = re.sub(rb"[^0-9a-z\x80-\xff]+", b" ", b" " + text + b" ")
    return [int.from_bytes(spaced[i : i + 4], "big") for i in range(len(spaced) - 3)]
