"""Predicts which files queued requests will touch."""
