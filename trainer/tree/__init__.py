"""Algorithm 2: clustering the labels into balanced trees."""
