"""What analysts write for their reports."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "themes",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("search", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_themes"),
    )
    op.create_table(
        "dated_events",
        sa.Column("day", KEY, nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("day", "title", name="pk_dated_events"),
    )
    op.create_table(
        "report_examples",
        sa.Column("post", ID, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("post", name="pk_report_examples"),
        sa.ForeignKeyConstraint(
            ["post"], ["posts.pk"], name="fk_report_examples_post", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "report_texts",
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("title", name="pk_report_texts"),
    )
