"""The statistics and text matching that alert rules use. Nothing here raises an alert."""
