"""Finds standing instructions in what the owner says."""
