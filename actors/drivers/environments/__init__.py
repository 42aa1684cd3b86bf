"""Installed dependencies: built once for a set of manifests, and given to each copy as its own."""
