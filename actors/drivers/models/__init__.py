"""Model providers. Only `tiers`, `endpoints` and `resets` are light enough to import at start-up."""
