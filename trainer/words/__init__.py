"""The words source: an index of the words of the labels' texts."""
