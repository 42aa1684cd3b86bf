"""A session as a client sees it: all that the REPL can do and read, with no terminal code."""
