"""The sources, which propose labels for a row. None of them knows of another."""
