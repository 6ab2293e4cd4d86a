"""Board files and robot files."""
