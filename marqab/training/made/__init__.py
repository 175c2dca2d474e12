"""Rows made up for training, which teach what real ones leave out. All are model-labelled."""
