"""Compiled code: arrays in, arrays out. Kernels check no bounds, so callers validate what enters them."""
