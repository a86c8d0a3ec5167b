"""The score stage: the re-ranker's inputs for each label of the union, and its probability."""
