"""Fitting the re-ranker, on rows that a trial forest has not seen."""
