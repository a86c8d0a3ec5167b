"""The catalogue: the ads that may be served now, compiled for one model."""
