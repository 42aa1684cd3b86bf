"""Agents that the owner already has, reached over the Agent Client Protocol."""
