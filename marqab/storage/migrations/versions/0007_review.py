"""Holds for settling, the standing audit's draws, and language models as reviewers."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("review_items", sa.Column("held_by", sa.Text()))
    op.add_column("review_items", sa.Column("held_at", sa.BigInteger()))
    op.add_column("review_items", sa.Column("draw", ID))
    op.add_column("review_items", sa.Column("stratum", KEY))
    op.create_table(
        "review_draws",
        sa.Column("id", ID, nullable=False),
        sa.Column("project", ID, nullable=False),
        sa.Column("after", ID, nullable=False),
        sa.Column("last", ID, nullable=False),
        sa.Column("strata", sa.JSON(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("cleared_until", sa.BigInteger()),
        sa.Column("drawn_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_review_draws"),
        _belongs("review_draws", "project", "review_projects"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "review_models",
        sa.Column("id", ID, nullable=False),
        sa.Column("project", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("sealed_key", sa.Text()),
        sa.Column("is_private", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_review_models"),
        sa.UniqueConstraint("project", "name", name="uq_review_models_project_name"),
        _belongs("review_models", "project", "review_projects"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "review_model_labels",
        sa.Column("item", ID, nullable=False),
        sa.Column("model", ID, nullable=False),
        sa.Column("answers", sa.JSON()),
        sa.Column("checksum", ID, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("item", "model", name="pk_review_model_labels"),
        _belongs("review_model_labels", "item", "review_items"),
        _belongs("review_model_labels", "model", "review_models"),
    )


def _belongs(table: str, column: str, owner: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{owner}.id"], name=name, ondelete="CASCADE")
