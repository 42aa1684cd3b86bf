"""A pull request's life, from the commit to the confirmed merge."""
