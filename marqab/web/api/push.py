"""Posts from a team's own collector or platform."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, StrictInt

from marqab.files.fields.captures import author_key
from marqab.files.fields.links import platform_name, safe_link
from marqab.post import Capture
from marqab.storage.collection.tags import checked_name
from marqab.storage.keys import pseudonymiser_for
from marqab.storage.write.rows import MAX_ID_LENGTH
from marqab.storage.write.tombstones import bury_renamed
from marqab.web.api.classify import Text
from marqab.web.dependencies import SettingsDep, SinkDep, StoreDep, needs
from marqab.web.queues import queued

router = APIRouter(prefix="/api/v1/posts", tags=["posts"], dependencies=[needs("push")])

MAX_POSTS = 5000
_EARLIEST, _LATEST = datetime(1971, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


def _in_utc(moment: datetime) -> datetime:
    if not _EARLIEST <= moment < _LATEST:
        raise ValueError("the year must be from 1971 to 2199")
    return moment.astimezone(UTC)


Time = Annotated[AwareDatetime, AfterValidator(_in_utc)]
# A number with a fraction is refused: it is a long id that has lost its last digits.
PlatformId = Annotated[
    Annotated[str, Field(max_length=MAX_ID_LENGTH, pattern=r"\S")]
    | Annotated[StrictInt, Field(ge=0, lt=10**40)],
    AfterValidator(str),
]
Count = Annotated[int, Field(ge=0, le=2**53)]


class PushedPost(BaseModel, extra="forbid"):
    platform: str = Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,39}$", examples=["forum"])
    id: PlatformId = Field(description="Unique on that platform.")
    text: Text
    created_at: Time | None = Field(None, description="When it was written, with its time zone.")
    edited_at: Time | None = None
    parent_id: PlatformId | None = None
    thread_id: PlatformId | None = None
    url: str | None = Field(
        None, max_length=2000, pattern=r"^https?://\S+$", description="Dropped if it names someone."
    )
    author: PlatformId | None = Field(None, description="An id or handle; it becomes a pseudonym.")
    names: list[Annotated[str, Field(max_length=200)]] = Field(
        [], max_length=50, description="People named in the text, to be masked."
    )
    reactions: Count | None = None
    replies: Count | None = None
    shares: Count | None = None
    views: Count | None = None

    def capture(self) -> Capture:
        fields = self.model_dump(exclude={"author", "names"})
        # As an import writes them, or `twitter` and `x`, or `@Nadia` and `nadia`, would be two.
        fields["platform"] = platform_name(self.platform)
        author = None if self.author is None else author_key(str(self.author))
        capture = Capture(**fields, author_id=author, names=tuple(self.names))
        capture.url = safe_link(capture, self.url or "")
        return capture


class Push(BaseModel, extra="forbid"):
    posts: list[PushedPost] = Field(max_length=MAX_POSTS)
    watch: str | None = Field(None, description="Count the posts under this name.")
    live: bool = Field(True, description="False for a backlog, which then raises no alerts.")


class Accepted(BaseModel):
    accepted: int
    queued: bool = Field(description="True if they are safe in Kafka but not yet in the store.")


@router.post("", dependencies=[queued("pushes")])
def push_posts(given: Push, store: StoreDep, sink: SinkDep, settings: SettingsDep) -> Accepted:
    """Answers once the posts are durable. Sending one again is harmless, or else an edit."""
    watches = (checked_name("watch", given.watch),) if given.watch else ()
    pseudonymiser = pseudonymiser_for(store)
    captures = [post.capture() for post in given.posts]
    posts = [pseudonymiser.protect(capture, watches, given.live) for capture in captures]
    # The first release marked an erased post by its id as written, which only the sender has.
    if renamed := {c.key: p.key for c, p in zip(captures, posts, strict=True) if c.id != p.id}:
        with store.write() as connection:
            bury_renamed(connection, renamed)
    sink.send(posts)
    return Accepted(accepted=len(given.posts), queued=bool(settings.kafka))
