"""One round of work on one track."""
