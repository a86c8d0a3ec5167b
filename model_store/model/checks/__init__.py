"""The check of every offset and index that a kernel will follow. Kernels check none themselves."""
