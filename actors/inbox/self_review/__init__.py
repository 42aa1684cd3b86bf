"""Finds needless stops and waits in the journals of all projects, with no model call."""
