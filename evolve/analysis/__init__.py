"""Questions about a task or a finished controller."""
