"""Algorithm 1: training each node's classifiers, and packing them into the model."""
