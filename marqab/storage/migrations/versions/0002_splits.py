"""Groups, languages, kept columns and reach, and what intervals need to know of each post.

The rollups are left empty. `recount.derive_again` fills them and the posts' new columns.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
FILTERED = ["scope", "platform", "dialect", "label", "categories"]
COUNTED = [*FILTERED, "groups", "marks", "language", "script", "model"]
INDEXES = {
    "ix_posts_hate": (
        ["created_at", "pk", *COUNTED, "interactions", "thread_id"],
        "label = 'hate'",
    ),
    "ix_posts_thread": (
        ["thread_id", "created_at", *FILTERED, "groups", "marks"],
        "thread_id IS NOT NULL",
    ),
    "ix_posts_lot": (["lot", "created_at", *COUNTED, "conversation", "wording"], "lot >= 3"),
    "ix_posts_reach": (["interactions", "pk", "created_at", *FILTERED], "interactions > 0"),
}
COUNTS = (
    *("posts", "unassessed", "offensive", "hate", "identity", "political", "vulgar", "violence"),
    *("cleared", "origin", "religion", "ideology", "gender", "class", "disability"),
    *("interactions", "hate_interactions", "identity_interactions"),
)


def upgrade() -> None:
    for name in ("shares", "views"):
        op.add_column("posts", sa.Column(name, sa.BigInteger()))
    for name, kind in (("kept", sa.Text()), ("groups", sa.Text()), ("language", KEY)):
        op.add_column("posts", sa.Column(name, kind, nullable=False, server_default=""))
    for name in ("marks", "interactions", "conversation", "wording", "lot"):
        op.add_column("posts", sa.Column(name, sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("scopes", sa.Column("kept", sa.Text(), nullable=False, server_default=""))
    for name in ("ix_posts_time", "ix_posts_hate", "ix_posts_thread"):
        op.drop_index(name, "posts")
    op.create_index("ix_posts_time", "posts", ["created_at", "pk", *FILTERED, "wording"])
    for name, (columns, condition) in INDEXES.items():
        where = sa.text(condition)
        op.create_index(name, "posts", columns, sqlite_where=where, postgresql_where=where)
    op.drop_table("rollups")
    texts = ("platform", "dialect", "script", "language", "categories", "groups")
    op.create_table(
        "rollups",
        sa.Column("tier", sa.Integer(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("model", KEY, nullable=False),
        sa.Column("scope", sa.BigInteger(), nullable=False),
        *(sa.Column(name, KEY, nullable=False, server_default="") for name in texts),
        *(sa.Column(name, sa.BigInteger(), nullable=False, server_default="0") for name in COUNTS),
        sa.PrimaryKeyConstraint("tier", "start", "model", "scope", *texts, name="pk_rollups"),
        sqlite_with_rowid=False,
    )
