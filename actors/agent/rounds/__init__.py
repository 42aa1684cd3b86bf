"""The actor's side of a round: its job, its files, its brief, and who does the work."""
