"""One track's life, and the kinds of track that differ from a planned one."""
