"""Load tests, with locust."""
