"""How each collection job last ended, and the posts that an API's terms say to check again."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("collection_jobs", sa.Column("outcome", sa.Text()))
    op.add_column("collection_jobs", sa.Column("message", sa.Text()))
    op.add_column("collection_jobs", sa.Column("failing_since", sa.BigInteger()))
    op.add_column("collection_jobs", sa.Column("whole_at", sa.BigInteger()))
    op.create_table(
        "api_posts",
        sa.Column("platform", KEY, nullable=False),
        sa.Column("id", KEY, nullable=False),
        sa.Column("first_at", sa.BigInteger(), nullable=False),
        sa.Column("checked_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("platform", "id", name="pk_api_posts"),
    )
    now = time.time_ns() // 1000
    # Threads used to be given up after a single 404.
    op.execute(
        f"UPDATE collection_jobs SET due_at = {now}, failing_since = {now}, "
        "outcome = 'unavailable' WHERE failures > 0"
    )
    # A collected thread may hold imported comments too, which are not YouTube's to take back. A
    # visit stored the video first and its coverage last, so the API gave the posts seen between
    # the two, and those that the video's watch found live. They get a full period from now.
    op.execute(
        f"INSERT INTO api_posts SELECT posts.platform, posts.id, {now}, {now} FROM posts "
        "JOIN thread_coverage visit "
        "ON visit.platform = posts.platform AND visit.thread_id = posts.thread_id "
        "JOIN posts video ON video.platform = posts.platform AND video.id = posts.thread_id "
        "WHERE posts.platform = 'youtube' "
        "AND posts.first_seen >= video.first_seen AND posts.last_seen <= visit.visited_at "
        "AND (posts.last_seen >= video.last_seen OR posts.live AND posts.watches = video.watches)"
    )
