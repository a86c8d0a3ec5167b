"""The embeddings source: the labels whose vectors are closest to the row's."""
