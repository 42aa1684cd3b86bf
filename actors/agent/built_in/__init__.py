"""Duscode's own engine: the loop, and the model calls that it makes."""
