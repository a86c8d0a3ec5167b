"""The experiments of the paper's supplement, Tables 1 to 6."""
