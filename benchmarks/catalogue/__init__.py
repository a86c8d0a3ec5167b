"""The catalogue: targeting beside tantivy, auctions, new ads, and changes to a million ads."""
