"""Queued requests: how they are read, predicted, ordered and run."""
