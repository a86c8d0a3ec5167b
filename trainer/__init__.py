"""Rows in, model out: readers, clustering, solvers, packing and metrics."""
