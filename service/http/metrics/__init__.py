"""What Prometheus scrapes. No label holds a client's text."""
