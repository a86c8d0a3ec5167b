"""A long run of mixed requests and changes, in which nothing may grow or be lost."""
