"""Runs, each track's lifecycle, and the worker slots."""
