"""HTML files with their plots inside."""
