"""The Model Context Protocol: Duscode's tools for other agents, and the owner's for its own."""
