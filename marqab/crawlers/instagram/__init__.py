"""Instagram: a team's own professional account, through the Graph API."""
