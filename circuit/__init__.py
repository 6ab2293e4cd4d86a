"""One module's control step as a fixed-point program."""
