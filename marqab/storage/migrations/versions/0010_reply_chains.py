"""An index of the replies that name no thread."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    where = sa.text("thread_id IS NULL AND parent_id IS NOT NULL")
    columns = ["conversation", "platform", "parent_id"]
    op.create_index("ix_posts_chain", "posts", columns, sqlite_where=where, postgresql_where=where)
