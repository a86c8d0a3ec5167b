"""The score stage: the re-ranker's inputs for each candidate, and its probability."""
