"""Model in, rankings out: the search kernels, the `Predictor` and the HTTP app."""
