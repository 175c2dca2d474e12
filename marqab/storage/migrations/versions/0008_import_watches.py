"""The watches that each import gave to posts."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "import_watches",
        sa.Column("pk", ID, nullable=False),
        sa.Column("number", ID, nullable=False),
        sa.Column("watch", sa.Text(), nullable=False),
        sa.Column("digests", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("pk", name="pk_import_watches"),
        sa.ForeignKeyConstraint(
            ["number"], ["imports.number"], name="fk_import_watches_number", ondelete="CASCADE"
        ),
    )
    op.create_index("ix_import_watches_number", "import_watches", ["number"])
