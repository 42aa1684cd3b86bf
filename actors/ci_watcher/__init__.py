"""The CI watcher: reads hosts, and sorts what fails there."""
