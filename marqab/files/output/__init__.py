"""Writers of exports and evidence."""
