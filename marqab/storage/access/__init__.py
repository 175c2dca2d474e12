"""Accounts, their credentials, and the log of what they did."""
