"""Review projects, their items and each reviewer's labels. None of them holds a post's text."""

from sqlalchemy import JSON, Boolean, Column, ForeignKey, Index, Integer, Table, UniqueConstraint

from marqab.storage.tables import CleanText, Id, Key, UtcTime, metadata, post_reference

# An item is in reserve until its audit grows to take it in.
RESERVE, OPEN, DISPUTED, DECIDED = "reserve", "open", "disputed", "decided"
CLAIMED, LABELLED, SKIPPED, DISCUSS = "claimed", "labelled", "skipped", "discuss"
# The project that holds decisions made on a post directly, outside any queue.
CORRECTIONS = "corrections"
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
    # A one-off audit's frozen population and design, or the standing audit's pace.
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
    # Who has it on their desk to settle, and since when.
    Column("held_by", CleanText),
    Column("held_at", UtcTime),
    # In the standing audit: its draw, and its label by the model when it was drawn.
    Column("draw", Id),
    Column("stratum", Key),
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

# Each sample that the standing audit has taken, of the posts with `after < pk <= last`.
draws = Table(
    "review_draws",
    metadata,
    Column("id", Id, primary_key=True),
    Column("project", Id, ForeignKey(projects.c.id, ondelete="CASCADE"), nullable=False),
    Column("after", Id, nullable=False),
    Column("last", Id, nullable=False),
    # How many posts there were to draw from, by their label.
    Column("strata", JSON, nullable=False),
    # How many were served at first. The rest of those drawn wait in reserve.
    Column("size", Integer, nullable=False),
    # When the newest was written of the posts that retention had cleared, which were left out.
    Column("cleared_until", UtcTime),
    Column("drawn_at", UtcTime, nullable=False),
    sqlite_autoincrement=True,
)

# Language models that review a project.
models = Table(
    "review_models",
    metadata,
    Column("id", Id, primary_key=True),
    Column("project", Id, ForeignKey(projects.c.id, ondelete="CASCADE"), nullable=False),
    Column("name", CleanText, nullable=False),
    Column("url", CleanText, nullable=False),
    Column("sealed_key", CleanText),
    # On this machine or its network.
    Column("is_private", Boolean, nullable=False),
    UniqueConstraint("project", "name"),
    sqlite_autoincrement=True,
)

# Apart from `labels`, so that no query can take a model for a person.
model_labels = Table(
    "review_model_labels",
    metadata,
    Column("item", Id, ForeignKey(items.c.id, ondelete="CASCADE"), primary_key=True),
    Column("model", Id, ForeignKey(models.c.id, ondelete="CASCADE"), primary_key=True),
    # Null if the model refused, or gave nothing that could be read.
    Column("answers", _OptionalJson),
    Column("checksum", Id, nullable=False),
    Column("at", UtcTime, nullable=False),
)
