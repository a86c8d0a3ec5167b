"""What the tests ask of a forest beyond its answers, worked out naively from its file."""

from collections import defaultdict

import numpy as np

from tests.released.reader import Reader
from tests.released.words import normalised


def _by_score(scores):
    return sorted(scores.items(), key=lambda pair: (-pair[1], pair[0]))


class NaiveForest(Reader):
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

    def search_vector(self, x, beam):
        return self.search(self.vector_row(x), beam)

    def controlled(self, text, is_allowed, k, beam, tail):
        """Labels and scores under a filter and `tail`, as `docs/controls.md` describes them."""
        text = normalised(text)
        row, kept = self._text_row(text), {}
        smallest_leaf = np.diff(self.starts)[self.is_leaf == 1].min()
        beam, n_ordered = max(beam, -(-k // smallest_leaf)), max(100, 4 * k) if tail else k
        first = max(24, n_ordered)
        wider = [(min(5**n * beam, 200), None) for n in range(1, 5) if beam < 200]
        for width, depth in [(beam, first), (beam, max(first, 256)), (beam, None), *wider]:
            if len(kept) < k:
                pool = _by_score(self.search(row, width))[:depth]
                new = {n: s for n, s in pool if n not in kept and is_allowed(self._spell(n))}
                if self.settings["rerank"]:
                    new = {n: self._rescore(text, row, n, s, pool[0][1]) for n, s in new.items()}
                kept |= _by_score(new)[:n_ordered]
        counts = self.arrays["label_counts.counts"]
        boosts = 1 + (np.log(self.facts["n_rows"]) - 1) * 2.5**0.55 * (counts + 1.5) ** -0.55
        order = _by_score({n: s * boosts[self.places[n]] ** tail for n, s in kept.items()})
        return [(self._spell(n), kept[n]) for n, _ in order[:k]]

    def path_products(self, x):
        """Each label's product of likelihoods from the root, averaged over the trees."""
        likelihoods, scores = np.exp(-self.costs(self.vector_row(x))), defaultdict(float)

        def visit(node, product):
            for column in self.columns(node):
                if self.is_leaf[node]:
                    scores[self.targets[column]] += product * likelihoods[column] / len(self.roots)
                else:
                    visit(self.targets[column], product * likelihoods[column])

        for root in self.roots:
            visit(root, 1.0)
        return dict(scores)


def probabilities(network, inputs):
    """The re-ranker's formula, for labels by any number of inputs."""
    n_inputs, width = inputs.shape[1], (len(network) - 16) // 17
    hidden, output, direct = np.split(network.astype(float), [16 * width, 16 * width + 16])
    units = np.maximum(inputs @ hidden.reshape(width, 16)[:n_inputs], 0)
    return 1 / (1 + np.exp(-(units @ output + inputs @ direct[:n_inputs])))


def described(searcher, rows, threads):
    """The row, the label and the inputs of each candidate, without padding."""
    labels, lines = searcher.describe_candidates(rows, threads)
    inputs = lines[labels.ravel() >= 0, : len(searcher.contents.reranker.inputs)]
    return np.nonzero(labels >= 0)[0], labels[labels >= 0], inputs
