"""Record who made each one-time link."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("credentials", sa.Column("issued_by", sa.Integer()))
    # For links that are still out, the audit log says who last invited or reset that account.
    op.execute(
        """
        UPDATE credentials SET issued_by = (
            SELECT issuer.id FROM audit_log AS entry
            JOIN accounts AS holder ON holder.name = entry.target
            LEFT JOIN accounts AS issuer ON issuer.name = entry.actor
                OR substr(entry.actor, 1, length(issuer.name) + 2) = issuer.name || ' ('
            WHERE holder.id = credentials.account_id
                AND entry.action IN ('account.invite', 'account.reset')
            ORDER BY entry.id DESC LIMIT 1
        ) WHERE kind = 'password_link'
        """
    )
