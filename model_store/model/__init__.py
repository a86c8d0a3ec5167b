"""A model's file: its arrays, what they mean, and the checks that they must pass."""
