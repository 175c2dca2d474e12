"""Fitting weights to rows."""
