"""Algorithm 1: training each node's classifiers, and packing them into the model.

A *column* is one classifier, and a *block* is up to 256 columns of one node.
"""
