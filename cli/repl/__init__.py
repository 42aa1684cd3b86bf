"""The REPL: a client of the bus that shows a session, and holds no decisions."""
