"""One reader for each test runner's output."""
