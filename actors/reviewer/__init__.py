"""One review of one track."""
