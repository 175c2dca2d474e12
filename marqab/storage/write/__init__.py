"""The write path: posts, their versions, rollups and tombstones change together."""
