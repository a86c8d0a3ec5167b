"""Algorithm 3: the labels that the trees propose."""
