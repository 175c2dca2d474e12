"""Review projects, their items and each reviewer's labels. None of them holds a post's text."""

from sqlalchemy import JSON, Boolean, Column, ForeignKey, Index, Integer, Table

from marqab.storage.tables import CleanText, Id, Key, UtcTime, metadata, post_reference

# An item is in reserve until its audit grows to take it in.
RESERVE, OPEN, DISPUTED, DECIDED = "reserve", "open", "disputed", "decided"
CLAIMED, LABELLED, SKIPPED, DISCUSS = "claimed", "labelled", "skipped", "discuss"
_OptionalJson = JSON(none_as_null=True)

projects = Table(
    "review_projects",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", CleanText, nullable=False, unique=True),
    Column("questions", JSON, nullable=False),
    Column("guideline", CleanText, nullable=False),
    # How many people label each item.
    Column("reviewers", Integer, nullable=False),
    # The dialects of each reviewer who has been assigned some.
    Column("dialects", JSON, nullable=False),
    # How each batch of items was chosen, for the data statement.
    Column("queues", JSON, nullable=False),
    # An audit's frozen population and design.
    Column("audit", _OptionalJson),
    Column("created_at", UtcTime, nullable=False),
    sqlite_autoincrement=True,
)

items = Table(
    "review_items",
    metadata,
    Column("id", Id, primary_key=True),
    Column("project", Id, ForeignKey(projects.c.id, ondelete="CASCADE"), nullable=False),
    post_reference(),
    Column("position", Integer, nullable=False),
    Column("queue", Key, nullable=False),
    Column("state", Key, nullable=False),
    # The audited model learnt from this text, so the item cannot measure that model.
    Column("trained_on", Boolean, nullable=False, default=False),
    # The decision, as the keys of a corpus row, and the checksum of the text that it is about.
    Column("decision", _OptionalJson),
    Column("checksum", Id),
    Column("decided_at", UtcTime),
    # Who settled it, unless the reviewers agreed by themselves.
    Column("adjudicator", CleanText),
    Index("ix_review_items_post_once", "project", "post", unique=True),
    Index("ix_review_items_order", "project", "state", "position"),
    sqlite_autoincrement=True,
)

labels = Table(
    "review_labels",
    metadata,
    Column("item", Id, ForeignKey(items.c.id, ondelete="CASCADE"), primary_key=True),
    Column("reviewer", CleanText, primary_key=True),
    Column("state", Key, nullable=False),
    Column("answers", _OptionalJson),
    Column("note", CleanText),
    Column("at", UtcTime, nullable=False),
    Index("ix_review_labels_latest", "reviewer", "at"),
    Index("ix_review_labels_state", "state"),
)
