"""What any client does to the work: the commands, the REPL and the web page share it."""
