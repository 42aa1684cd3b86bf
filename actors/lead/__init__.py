"""Dus: reads the project, then plans a request or does it itself."""
