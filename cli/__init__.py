"""Clients of the bus. They show and ask; the actors decide."""

VERSION = "0.1.0"
