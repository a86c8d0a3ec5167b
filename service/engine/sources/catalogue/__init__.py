"""The catalogue as a source: its new and renamed ads, found by their names."""
