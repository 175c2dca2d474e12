import threading

import pytest

from marqab.alerts.kinds.registry import parse_rule
from marqab.alerts.rules import add_rule
from marqab.alerts.sending.channels import NewChannel, add_channel, list_channels
from marqab.alerts.sending.delivery import drain
from marqab.post import now
from tests.alerts import receivers
from tests.alerts.scene import Scene
from tests.web.site import any_site, site  # noqa: F401


@pytest.fixture
def scene(sqlite_store):
    return Scene(sqlite_store, now())


@pytest.fixture
def any_scene(store):
    """The same, once on each database."""
    return Scene(store, now())


@pytest.fixture
def hook(configure):
    configure(allow_private_addresses=True)
    with receivers.webhook() as server:
        yield server


@pytest.fixture
def mailbox(configure):
    configure(allow_private_addresses=True)
    with receivers.mail_server() as server:
        yield server


def rule(scene, name, kind, **options):
    return add_rule(scene.store, parse_rule({"name": name, "kind": kind, **options}))


def channel(scene, url, name="team", **options):
    return add_channel(scene.store, NewChannel(name=name, url=url, **options))


def deliver(scene):
    for each in list_channels(scene.store):
        drain(scene.store, each.name, threading.Event())
