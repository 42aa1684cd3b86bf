"""One module for each group of commands. Each command takes the options and gives an exit code."""
