"""Readers of each kind of file, from bytes to rows."""
