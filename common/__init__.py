"""What every layer shares: errors, files, schemas and progress."""
