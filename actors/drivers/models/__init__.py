"""Model providers. Only `tiers` and `endpoints` are light enough to import at start-up."""
