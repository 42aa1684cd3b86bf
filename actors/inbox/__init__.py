"""Cards: the questions that only the owner can answer."""
