"""Algorithm 3, as kernels. They trust their input, so only `service.predictor` calls them."""
