"""One folder per actor, and the code that actors share. Actors talk only by message."""
