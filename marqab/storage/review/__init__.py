"""What people decide about posts: projects, labels, decisions and incidents."""
