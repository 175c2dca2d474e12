"""Runs the literature's systems on a labelled corpus and reports how they compare."""
