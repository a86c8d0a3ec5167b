"""From a text, a page or a vector to the row that classifiers see."""
