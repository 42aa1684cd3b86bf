"""The bus as its clients see it: frames, addresses, the client, and readers of the journal."""
