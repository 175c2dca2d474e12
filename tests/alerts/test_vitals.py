"""`/healthz` and the jobs that check and send alerts."""

import threading

import pytest

from marqab.alerts import services
from marqab.alerts.evaluator import Evaluator
from marqab.storage.locks import take_lease
from marqab.web import services as supervisor
from tests.services.base import wait_until


@pytest.fixture
def health(site, monkeypatch):
    """Starts the jobs as `serve` does, and returns the status of `/healthz`."""
    for name in ("FAILING_SECONDS", "WINDOW_SECONDS", "STATUS_SECONDS"):
        monkeypatch.setattr(services, name, 0.05)
    monkeypatch.setattr(supervisor, "FIRST_RETRY_SECONDS", 0.05)
    jobs = [services.run_evaluator, services.run_outbox]
    running, client = supervisor.Services(jobs, site.app.state.runtime), site.client(None)
    running.start()
    yield lambda: client.get("/healthz").status_code
    running.stop()


@pytest.mark.parametrize(
    "job",
    [(Evaluator, "check_posts"), (Evaluator, "check_window"), (services, "channels_with_work")],
)
def test_a_job_that_keeps_failing_fails_the_health_check_until_it_works(health, job):
    assert health() == 200
    with pytest.MonkeyPatch.context() as broken:
        broken.setattr(*job, None)
        wait_until(lambda: health() == 503, "the failure to show")
    wait_until(lambda: health() == 200, "the recovery to show")


def test_a_stuck_job_fails_it_and_waiting_for_the_lease_does_not(site, health, monkeypatch):
    freed, check = threading.Event(), Evaluator.check_status
    monkeypatch.setattr(services, "STUCK_SECONDS", 0.3)

    def then_hang(*arguments):
        check(*arguments)
        monkeypatch.setattr(Evaluator, "check_status", lambda *_: freed.wait())

    monkeypatch.setattr(Evaluator, "check_status", then_hang)
    wait_until(lambda: health() == 503, "the hang to show")
    monkeypatch.setattr(services, "STUCK_SECONDS", 60)
    monkeypatch.setattr(services, "LEASE_SECONDS", 0)
    wait_until(lambda: take_lease(site.store, services.LEASE, "another", 600), "the lease")
    freed.set()
    wait_until(lambda: health() == 200, "the server to stand by")
