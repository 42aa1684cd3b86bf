"""Looks at what a parked track waits for."""
