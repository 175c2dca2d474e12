"""Choosing, counting and listing stored posts."""
