"""The one address that needs no sign-in."""

from fastapi import APIRouter

from marqab.alerts.vitals import vitals
from marqab.web.access.guards import ANYONE
from marqab.web.dependencies import StoreDep

router = APIRouter(tags=["operations"])


@router.get("/healthz", dependencies=[ANYONE])
def health(store: StoreDep) -> dict[str, str]:
    """200 while the database answers, the disk has room and alerts run, and 503 otherwise."""
    store.check_health()
    vitals(store).check()
    return {"status": "ok"}
