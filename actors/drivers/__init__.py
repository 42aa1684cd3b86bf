"""The outside world: git, the shell and its sandbox, toolchains and models."""
