"""What Duscode knows about languages' package managers and test runners."""
