"""Labelled rows: reading them, dividing them, and the labels that ship with Marqab."""
