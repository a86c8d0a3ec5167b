"""How kernels are compiled and cached, and the small pieces that they are built from."""
