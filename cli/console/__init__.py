"""How a command follows a run, and asks the owner, on a plain terminal."""
