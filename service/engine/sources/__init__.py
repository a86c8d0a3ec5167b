"""The sources, which propose labels for a row. `every` lists them; `trees` is the paper's."""
