"""How findings become alerts, and what each channel is told as they change."""
