"""A shipper's child, which takes its steps in git and on the host."""
