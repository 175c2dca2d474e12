"""The outbox records each recipient's outcome, and is the only record of what a channel knows."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("alert_outbox", sa.Column("recipients", sa.JSON()))
    op.drop_column("alerts", "announced")
