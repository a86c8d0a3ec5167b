"""The embeddings source: vectors for rows and labels, learnt from the pairs of them."""
