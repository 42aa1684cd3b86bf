"""Model providers. Only `tiers`, `endpoints` and `resets` are light enough for start-up."""
