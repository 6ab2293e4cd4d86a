"""The command line: thin commands, progress and pictures."""
