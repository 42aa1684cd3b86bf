"""Clients of the bus. They show and ask; the actors decide."""
