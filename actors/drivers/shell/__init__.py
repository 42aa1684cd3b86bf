"""Running commands: their start, their output and their end."""
