"""The whole installation's state, for Prometheus."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge

from marqab.post import now
from marqab.storage.collection import health
from marqab.storage.collection.dead_letters import count_dead_letters
from marqab.storage.collection.heartbeats import pipeline_status
from marqab.storage.collection.pauses import read_pauses
from marqab.storage.query.filters import Filters
from marqab.storage.query.listing import list_size
from marqab.storage.store import Store
from marqab.stream.metrics import REGISTRY
from marqab.web.dependencies import StoreDep, needs

router = APIRouter(tags=["operations"])


@router.get(
    "/metrics",
    dependencies=[needs("metrics")],
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
)
def metrics(store: StoreDep) -> Response:
    """Prometheus metrics: posts, lag, dead letters, coverage and collectors' outcomes."""
    body = generate_latest(_Installation(store)) + generate_latest(REGISTRY)
    return Response(body, media_type=CONTENT_TYPE_LATEST)


class _Installation:
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Gauge]:
        yield from self._posts()
        if self._store.settings.kafka:
            yield from self._workers()
        yield from self._collectors()

    def _posts(self) -> Iterator[Gauge]:
        yield Gauge("marqab_posts", "Posts in the store.", list_size(self._store, Filters()).posts)
        yield Gauge("marqab_dead_letters", "Records set aside.", count_dead_letters(self._store))
        if last := health.last_stored_at(self._store):
            about = "When a post was last stored."
            yield Gauge("marqab_last_stored_timestamp_seconds", about, last.timestamp())

    def _workers(self) -> Iterator[Gauge]:
        status = pipeline_status(self._store)
        yield Gauge("marqab_workers", "Workers running.", status.workers if status else 0)
        # With no worker to measure it, the lag is unknown and not zero.
        if status and status.workers:
            yield Gauge("marqab_lag_messages", "Kafka messages not yet stored.", status.lag)
            yield Gauge("marqab_worker_stalled", "1 if any worker is stalled.", status.stalled)

    def _collectors(self) -> Iterator[Gauge]:
        since, both = now() - timedelta(days=1), ("platform", "outcome")
        threads = health.coverage_totals(self._store, since)
        for column, name in enumerate(("threads", "comments_advertised", "comments_collected"), 2):
            rows = [(*row[:2], row[column]) for row in threads]
            yield _gauge(f"marqab_coverage_{name}", "Of threads visited in 24 hours.", both, rows)
        visits = health.run_totals(self._store, since)
        yield _gauge("marqab_collector_visits", "Visits to watches in 24 hours.", both, visits)
        pauses = Counter((pause.platform, pause.outcome) for pause in read_pauses(self._store))
        rows = [(*labels, number) for labels, number in pauses.items()]
        yield _gauge("marqab_collector_pauses", "Pauses in force.", both, rows)


def _gauge(name: str, about: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> Gauge:
    gauge = Gauge(name, about, labels=labels)
    for *values, number in rows:
        gauge.add_metric(values, number)
    return gauge
