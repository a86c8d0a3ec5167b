"""The search pipeline, and the `Predictor` that is the one way into it."""
