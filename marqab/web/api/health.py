"""The one address that needs no sign-in."""

from fastapi import APIRouter

from marqab.web.access.guards import ANYONE
from marqab.web.dependencies import StoreDep

router = APIRouter(tags=["operations"])


@router.get("/healthz", dependencies=[ANYONE])
def health(store: StoreDep) -> dict[str, str]:
    """200 while the server can reach its database and its disk has room, and 503 otherwise."""
    store.check_health()
    return {"status": "ok"}
