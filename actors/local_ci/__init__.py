"""Checks the default branch and pull requests on this machine, and tells the host."""
