"""What analysts write for their reports: named themes, events, examples and texts."""
