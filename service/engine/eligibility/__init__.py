"""Which labels a request may be given."""
