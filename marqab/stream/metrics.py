"""What this process has stored, counted for Prometheus."""

from dataclasses import asdict

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics

from marqab.storage.write.writing import Written

disable_created_metrics()
REGISTRY = CollectorRegistry()

_POSTS = Counter(
    "marqab_posts_processed",
    "Posts that this process has taken in, by what became of them.",
    ["outcome"],
    registry=REGISTRY,
)
_BATCH_SECONDS = Histogram(
    "marqab_batch_seconds",
    "From the start of work on a batch to its commit.",
    buckets=(0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60),
    registry=REGISTRY,
)
RETRIES = Counter(
    "marqab_database_retries",
    "Tries repeated because the database failed.",
    ["reason"],
    registry=REGISTRY,
)


def count_batch(written: Written, seconds: float, dead_letters: int = 0) -> None:
    _BATCH_SECONDS.observe(seconds)
    for outcome, posts in {**asdict(written), "dead_letter": dead_letters}.items():
        _POSTS.labels(outcome).inc(posts)
