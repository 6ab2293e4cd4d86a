"""The interface that every task implements."""
