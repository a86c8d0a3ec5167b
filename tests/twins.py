"""What the tests ask of a forest beyond its answers, worked out naively from its file."""

from collections import defaultdict

import numpy as np

from tests.released.reader import Reader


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
