"""One interface to the git hosts, and a driver for each."""
