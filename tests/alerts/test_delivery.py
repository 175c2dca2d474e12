"""Messages, against a real webhook and a real mail server on loopback."""

import base64
import hashlib
import hmac
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from marqab.addresses import PrivateAddressError
from marqab.alerts.lifecycle.reading import list_alerts
from marqab.alerts.sending import delivery
from marqab.alerts.sending.channels import Channel, describe_channels, remove_channel
from marqab.alerts.sending.digest import queue_digests
from marqab.alerts.sending.notifiers import inert
from marqab.alerts.services import run_evaluator, run_outbox
from marqab.errors import MarqabError
from marqab.storage.keys import key_file
from marqab.storage.write.writing import erase_posts
from tests.alerts.conftest import channel, deliver, rule
from tests.services.base import wait_until

HOSTILE = "سأقتلك @everyone <!channel> &#64;here [a](b)\r\nBcc: spy@example.org"
SERVICE = """
import sys, threading
from datetime import timedelta
from marqab.alerts.sending import delivery
from marqab.alerts import services
from marqab.settings import Settings
from marqab.storage.opening import open_store
delivery.CLAIM = timedelta(seconds=1)
store = open_store(Settings())
getattr(services, sys.argv[1])(store, store.settings, threading.Event())
"""


@contextmanager
def running(scene, *services):
    stop = threading.Event()
    arguments = scene.store, scene.store.settings, stop
    threads = [threading.Thread(target=service, args=arguments) for service in services]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def test_a_webhook_is_signed_and_holds_no_word_of_a_post(scene, hook):
    secret = channel(scene, hook.url).secret
    rule(scene, "list", "watchlist", terms=["سأقتلك"])
    scene.threat(HOSTILE)
    scene.look()
    deliver(scene)
    request, matched = hook.requests
    signed = "{webhook-id}.{webhook-timestamp}.".format_map(request.headers).encode() + request.body
    digest = hmac.new(base64.b64decode(secret[6:]), signed, hashlib.sha256).digest()
    assert request.headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
    assert request.json["data"]["url"] == "http://127.0.0.1:8750/alerts/1"
    assert request.json["data"]["kinds"] == ["threat"]
    assert "سأقتلك" not in (request.body + matched.body).decode()


def test_text_is_sent_only_on_request_and_cannot_ping_or_add_a_header(scene, hook, mailbox):
    channel(scene, hook.url, "hook", include_text=True)
    channel(scene, mailbox.url, "mail", include_text=True, language="ar")
    scene.threat(HOSTILE, watches=("@here\rX-Evil: 1",))
    scene.look()
    deliver(scene)
    (mail,), (request,) = mailbox.messages, hook.requests
    assert mail["Bcc"] is mail["X-Evil"] is None
    assert "تهديد بالعنف" in mail["Subject"]
    for text in (request.json["text"], mail.get_body(["plain"]).get_content()):
        assert "سأقتلك" in text
        assert not set("@<&[") & set(text)
    assert request.json["data"]["posts"][0]["text"] == HOSTILE


def test_a_post_erased_before_sending_is_not_sent(scene, hook):
    channel(scene, hook.url, include_text=True)
    scene.threat(HOSTILE)
    scene.look()
    with scene.store.write(exclusive=True) as connection:
        erase_posts(connection, [1])
    deliver(scene)
    assert hook.requests[0].json["data"]["posts"] == []


def test_a_failure_is_retried_under_one_id_and_in_order(any_scene, hook, monkeypatch):
    channel(any_scene, hook.url)
    hook.statuses += [500, 307]
    any_scene.threat()
    any_scene.look()
    any_scene.look(later=7)
    monkeypatch.setattr(delivery, "FIRST_RETRY", timedelta())
    deliver(any_scene)
    assert [r.json["type"] for r in hook.requests] == ["alert.opened"] * 3 + ["alert.resolved"]
    assert len({r.headers["webhook-id"] for r in hook.requests}) == 2
    assert {r.path for r in hook.requests} == {"/hook"}


def test_a_failure_waits_longer_each_time_and_is_shown(scene, hook, monkeypatch):
    assert [delivery.back_off(n).total_seconds() for n in (1, 2, 5, 9999)] == [2, 4, 32, 900]
    monkeypatch.setattr(delivery, "FIRST_RETRY", timedelta(minutes=5))
    channel(scene, f"{hook.url}?token=hush")
    hook.statuses.append(503)
    scene.threat()
    scene.look()
    deliver(scene)
    (shown,) = describe_channels(scene.store)
    assert (shown["waiting"], shown["error"]) == (1, "The webhook answered with status 503.")
    assert "hush" not in str(shown)


def test_the_store_alone_gives_away_no_address_or_secret(scene, hook):
    secret = channel(scene, f"{hook.url}?token=hush").secret
    files = b"".join(path.read_bytes() for path in scene.store.settings.home.glob("marqab.db*"))
    assert b"team" in files and b"hush" not in files and secret.encode() not in files

    key_file(scene.store.settings).unlink()
    scene.threat()
    scene.look()
    deliver(scene)
    (shown,) = describe_channels(scene.store)
    assert shown["waiting"] == 1 and "MARQAB_PSEUDONYM_KEY" in shown["error"]
    remove_channel(scene.store, "team")
    assert describe_channels(scene.store) == hook.requests == []


def test_a_channel_gets_only_the_kinds_and_watches_that_it_asked_for(scene, hook):
    channel(scene, hook.url, "surges", kinds=["surge"])
    channel(scene, hook.url, "digest only", alerts=False)
    scene.threat()
    scene.threat(watches=("sport",))
    channel(scene, hook.url, "sport", watches=["sport"])
    with pytest.raises(MarqabError, match="no watch named 'spotr'"):
        channel(scene, hook.url, "misspelt", watches=["spotr"])
    scene.look()
    deliver(scene)
    assert [request.json["data"]["watches"] for request in hook.requests] == [["sport"]]


def test_two_servers_send_once_and_a_hanging_channel_holds_up_no_other(any_scene, hook, mailbox):
    channel(any_scene, hook.url, "hook")
    channel(any_scene, mailbox.url, "mail")
    hook.answering.clear()
    with running(any_scene, *[run_evaluator, run_outbox] * 2):
        any_scene.threat()
        wait_until(lambda: hook.requests and mailbox.messages, "both messages")
        hook.answering.set()
    assert len(list_alerts(any_scene.store)) == len(mailbox.messages) == 1


def test_killing_the_process_before_or_while_sending_loses_nothing(
    scene, hook, mailbox, start_marqab
):
    def service(name):
        return start_marqab(name, program=[sys.executable, "-c", SERVICE])

    channel(scene, hook.url, "hook")
    channel(scene, mailbox.url, "mail")
    scene.threat()
    evaluator = service("run_evaluator")
    wait_until(lambda: list_alerts(scene.store), "the alert")
    evaluator.kill()
    evaluator.wait()
    assert not hook.requests and not mailbox.messages

    hook.answering.clear()
    sender = service("run_outbox")
    wait_until(lambda: hook.requests, "the first attempt")
    sender.kill()
    sender.wait()
    hook.answering.set()

    with running(scene, run_outbox):
        wait_until(
            lambda: not any(c["waiting"] for c in describe_channels(scene.store)), "delivery"
        )
    assert len(hook.requests) >= 2
    ids = {r.headers["webhook-id"] for r in hook.requests}
    assert len(ids) == 1 and {mail["X-Marqab-Id"] for mail in mailbox.messages} == ids
    assert "Threat of violence in news" in mailbox.messages[0]["Subject"]


def test_the_digest_comes_once_a_day_and_says_whether_collection_is_alive(any_scene, hook):
    channel(any_scene, hook.url)
    channel(any_scene, hook.url, "no digest", digest=False)
    any_scene.now = datetime(2026, 3, 10, 7, tzinfo=UTC)
    any_scene.traffic(2, 0.25)
    any_scene.traffic(1, 0, ago=-20, live=False)
    for hours in (0, 0.5, 1, 2, 24, 26):
        queue_digests(any_scene.store, any_scene.now + timedelta(hours=hours))
    deliver(any_scene)
    first, second = (request.json for request in hook.requests)
    assert (first["id"], first["data"]["collecting"]) == ("digest_2026-03-10", True)
    assert "news: 20 of 80 posts flagged as hate (25.0%, 95% interval" in first["text"]
    assert "Collection needs attention." in second["text"]


def test_a_private_address_is_refused_when_added_and_again_when_sending(scene, hook, mailbox):
    channel(scene, hook.url, "hook")
    channel(scene, mailbox.url, "mail")
    scene.store.settings.allow_private_addresses = False
    for name, url in (("hook", hook.url), ("mail", mailbox.url)):
        with pytest.raises(PrivateAddressError):
            channel(scene, url, "another")
        with pytest.raises(PrivateAddressError):
            delivery.send_test(scene.store, name)
    assert not hook.requests and not mailbox.messages


@pytest.mark.parametrize(
    "url", ["nonsense", "json://example.test/", "tgram://", "discord://1/2?template=notes.txt"]
)
def test_an_unusable_url_is_refused(scene, url):
    with pytest.raises(MarqabError):
        channel(scene, url)


@pytest.mark.parametrize(
    "url", ["tgram://123456789:abcdefg_hijklmnop/42", "https://hooks.slack.com/services/T1/B2/c3"]
)
def test_a_chat_service_is_accepted_without_its_token_being_looked_up(scene, url, monkeypatch):
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: pytest.fail("looked up"))
    assert channel(scene, url).secret is None
    assert describe_channels(scene.store)[0]["service"] in ("tgram://…", "https://hooks.slack.com…")


@pytest.mark.parametrize(
    ("url", "is_webhook"),
    [
        ("https://discordapp.com/api/webhooks/1/a", False),
        ("https://ntfy.sh/topic", False),
        ("https://a.logic.azure.com:443/workflows/1/triggers/manual/paths/invoke?sig=a", False),
        *((f"https://example.org/{path}", True) for path in ("notify/abc", "hooks/abc", "")),
    ],
)
def test_apprise_takes_every_web_address_that_it_knows(url, is_webhook):
    # With a secret, as the release stored them all.
    assert Channel(name="a", url=url, secret="whsec_").is_webhook == is_webhook


def test_a_target_that_fails_makes_no_other_get_the_message_again(scene, hook, monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_RETRY", timedelta())
    channel(scene, f"ntfy://127.0.0.1:{hook.server_port}/one/two?mode=private")
    hook.statuses += [200, 500]
    scene.threat()
    scene.look()
    deliver(scene)
    assert [request.json["topic"] for request in hook.requests] == ["one", "two", "two"]


def test_inert_text_is_one_line():
    assert inert("a\r\nb\u2028c\u202e@d") == "a b c ＠d"
