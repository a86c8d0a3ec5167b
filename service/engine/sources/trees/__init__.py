"""The trees as a source. This is Algorithm 3 of the paper's supplement, "Parabel Prediction".

`source.propose` runs it in two calls, `beam.beam_search` and `ranking.best_labels`:

    for each tree: B = {root}                   beam._descend
      for each level:
        w·x for the children of B               margins.sum_weights, or dense_margins.dot_columns
        LL(child) = LL(parent) - loss(w·x)      beam.add_edge_costs
        B = RetainTop(children, LL, P)          beam._retain_top
      LL(label) for the labels of B's leaves    beam._cost_columns, beam._list_labels
    rank by the sum of exp(LL) over the trees   ranking.best_labels

In the code, a *cost* is -LL, the beam's `width` is P, and a *column* is one classifier w. The other
modules are not in the paper: `paths` scores given labels, and `gains` and `reasons` explain them.
"""
