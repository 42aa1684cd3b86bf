"""The micro-kernel: broker, journal, process tree and restarts. It knows no git, model or host."""
