"""One run: its trials, its loop and its folder."""
