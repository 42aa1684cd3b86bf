"""The engine that puts an agent which the owner already has in any of the roles."""
