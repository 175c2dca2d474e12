"""Channels, and how messages and feeds reach them."""
