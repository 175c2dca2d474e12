"""What earlier visits stored of a thread, so that a revisit can stop when it reaches it."""

from dataclasses import dataclass, field

# A smaller thread costs so little that it is always read whole.
WORTH_SPARING = 100


@dataclass(frozen=True, slots=True)
class Known:
    # By comment id, oldest first: its parent, and the count of replies that it last showed.
    parents: dict[str, str | None] = field(default_factory=dict)
    replies: dict[str, int] = field(default_factory=dict)
    advertised: int | None = None
    # The requests that a revisit may spend looking for new replies among known comments.
    allowance: int = 0
    whole_read_due: bool = True

    @property
    def may_stop_early(self) -> bool:
        return not self.whole_read_due and len(self.parents) >= WORTH_SPARING

    @property
    def shortfall(self) -> int:
        """Comments that were advertised and never shown, which no revisit will find."""
        return 0 if self.advertised is None else self.advertised - len(self.parents)
