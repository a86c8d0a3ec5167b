"""The store: a folder of immutable models, and a ledger that says which is current."""
