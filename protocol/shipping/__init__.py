"""Pull requests: what hosts say, what the shipper keeps, and Local CI."""
