"""Making, filling, saving and removing copies of the project."""
