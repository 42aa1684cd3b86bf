"""A conversation's whole state, kept as one synced line for each thing that happened."""
