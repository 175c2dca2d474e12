"""An index for following a chain of replies downwards."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    where = sa.text("thread_id IS NULL AND parent_id IS NOT NULL")
    columns = ["parent_id", "platform"]
    op.create_index("ix_posts_parent", "posts", columns, sqlite_where=where, postgresql_where=where)
