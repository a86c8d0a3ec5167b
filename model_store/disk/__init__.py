"""Files on disk: atomic writes, temporary paths, checksums, and telling a URL from a path."""
