"""From a model and a request to a ranking.

`predictor` is the way in, and `pipeline` is the kernel that it runs. The paper's prediction,
Algorithm 3, is in `sources/trees`.
"""
