"""What Duscode keeps, and for how long. It runs in the client, for `dus clean`."""
