"""Watches, and the state of their collection."""
