"""What `marqab collect --server` calls: take a job, keep its lease, push posts, report."""

from datetime import UTC, datetime
from typing import Annotated, Literal, TypeAlias

from fastapi import APIRouter, Depends
from pydantic import AwareDatetime, BaseModel, Field, model_validator

from marqab.crawlers.known import Known
from marqab.crawlers.registry import PLATFORMS
from marqab.crawlers.visit import Report
from marqab.jobs.dispatch import Job, StoreDesk
from marqab.post import Capture
from marqab.translation import unpack_message
from marqab.web.access.guards import GuardedFirst
from marqab.web.dependencies import CallerDep, SettingsDep, SinkDep, StoreDep, needs

router = APIRouter(
    prefix="/api/v1/collector",
    tags=["collector"],
    dependencies=[needs("collect")],
    route_class=GuardedFirst,
)

Platform: TypeAlias = Literal[tuple(PLATFORMS)]  # type: ignore[valid-type]
Requests = Annotated[int, Field(ge=0, le=100_000, description="Made since the last renewal.")]


class Renewal(BaseModel):
    requests: Requests = 0
    limited_until: AwareDatetime | None = Field(None, description="The platform's reset time.")


class Grant(BaseModel):
    requests: int = Field(description="How many may be made now. At 0, ask again shortly.")


class Posts(BaseModel):
    posts: list[Capture] = Field(max_length=5000)
    official: bool = Field(False, description="They came from the platform's official API.")


class Thread(BaseModel):
    thread_id: str = Field(max_length=400)


class Purchase(BaseModel):
    posts: int = Field(ge=-1000, le=1000, description="Below 0 is a refund.")


class Ending(BaseModel):
    requests: Requests = 0
    report: Report

    @model_validator(mode="after")
    def _storable(self) -> "Ending":
        report = self.report
        counts = (report.advertised, report.collected, report.gaps, report.posts, report.requests)
        listed = (found.replies for found in report.found)
        if not all(0 <= (count or 0) < 2**31 for count in (*counts, *listed)):
            raise ValueError("a count is out of range")
        report.until, report.newest = _aware(report.until), _aware(report.newest)
        report.message = unpack_message(report.message)
        return self


def _aware(time: datetime | None) -> datetime | None:
    return time.replace(tzinfo=UTC) if time and not time.tzinfo else time


def _desk(store: StoreDep, settings: SettingsDep, sink: SinkDep, caller: CallerDep) -> StoreDesk:
    return StoreDesk(store, settings, sink, caller.actor, remote=True)


Desk = Annotated[StoreDesk, Depends(_desk)]


@router.post("/{platform}/start")
def start_collector(platform: Platform, desk: Desk) -> None:
    """Say that a collector has started, which lifts any pause for its own missing sign-in."""
    desk.start(platform)


@router.post("/{platform}/jobs")
def take_job(platform: Platform, desk: Desk) -> Job | None:
    """Lease the next job for two minutes, or get `null` if none is due."""
    return desk.take(platform)


@router.post("/leases/{lease}/renew")
def renew_lease(lease: str, renewal: Renewal, desk: Desk) -> Grant:
    """Extend a lease. 404 means that it has ended, and the visit should stop."""
    return Grant(requests=desk.renew(lease, renewal.requests, renewal.limited_until))


@router.post("/leases/{lease}/known")
def recall_thread(lease: str, thread: Thread, desk: Desk) -> Known | None:
    """The ids that the job's watch has of a thread, so that a revisit can stop at them."""
    return desk.recall(lease, thread.thread_id)


@router.post("/leases/{lease}/reserve")
def reserve_posts(lease: str, purchase: Purchase, desk: Desk) -> Purchase:
    """Count posts from a paid API against the monthly cap, and get how many it allows."""
    return Purchase(posts=desk.reserve(lease, purchase.posts))


@router.post("/leases/{lease}/posts")
def send_posts(lease: str, batch: Posts, desk: Desk) -> None:
    """Store posts under the job's watch. Author ids become pseudonyms on arrival."""
    desk.send(lease, batch.posts, batch.official)


@router.post("/leases/{lease}/finish")
def finish_job(lease: str, ending: Ending, desk: Desk) -> None:
    """End a job with its outcome, its coverage and the threads that it found."""
    desk.finish(lease, ending.requests, ending.report)
