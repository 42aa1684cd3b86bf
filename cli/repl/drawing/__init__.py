"""From facts to rows, and from rows to the terminal."""
