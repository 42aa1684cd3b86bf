"""Clean copies, checks, guards and their results."""
