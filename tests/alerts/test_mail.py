"""E-mail, against a real mail server on loopback."""

from datetime import timedelta

import pytest

from marqab.alerts.sending import delivery
from marqab.alerts.sending.channels import change_channel, describe_channels
from marqab.errors import MarqabError
from tests.alerts import receivers
from tests.alerts.conftest import channel, deliver

ONE, TWO, GONE = "one@example.org", "two@example.org", "gone@example.org"


def subjects(mailbox, recipient):
    return [mail["Subject"].split()[0] for mail in mailbox.messages if mail["To"] == recipient]


def test_a_refused_recipient_is_named_and_the_others_get_each_message_once(any_scene, mailbox):
    mailbox.refusals[GONE] = "550 No such user"
    channel(any_scene, f"{mailbox.url},{GONE}&cc={TWO}")
    any_scene.threat()
    any_scene.look()
    any_scene.look(later=7)
    deliver(any_scene)
    assert (
        subjects(mailbox, "team@example.org") == subjects(mailbox, TWO) == ["Threat", "Resolved:"]
    )
    (shown,) = describe_channels(any_scene.store)
    assert (shown["waiting"], shown["refused"]) == (0, [GONE]) and GONE in shown["error"]
    with pytest.raises(MarqabError, match=f"refused for {GONE}"):
        delivery.send_test(any_scene.store, "team")
    files = any_scene.store.settings.home.glob("marqab.db*")
    assert not any(GONE.encode() in path.read_bytes() for path in files)

    change_channel(any_scene.store, "team", {"recipients": [f"{ONE}; {TWO}"]})
    (shown,) = describe_channels(any_scene.store)
    assert (shown["recipients"], shown["error"]) == ([ONE, TWO], None)


def test_no_odd_address_keeps_a_message_from_those_after_it(scene, mailbox):
    mailbox.refusals[GONE] = "hang up"
    channel(scene, mailbox.url, recipients=[f"{GONE}؛ \u200f{ONE}\u200e", "desk@مثال.مصر"])
    channel(scene, f"{mailbox.url},علي@example.org&cc={TWO}", "in the URL")
    scene.threat()
    scene.look()
    deliver(scene)
    received = {mail["To"] for mail in mailbox.messages}
    assert received == {ONE, TWO, "team@example.org", "desk@xn--mgbh0fb.xn--wgbh1c"}
    assert describe_channels(scene.store)[1]["refused"] == [GONE]
    for wrong in ("علي@example.org", "mailto:a@example.org", "a@example..org"):
        with pytest.raises(MarqabError, match="not an e-mail address"):
            change_channel(scene.store, "team", {"recipients": [wrong]})


def test_a_deferred_recipient_holds_up_nobody_and_catches_up_in_order(scene, mailbox, monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_RETRY", timedelta(minutes=5))
    mailbox.refusals |= {ONE: "450 Greylisted", TWO: "550 Relaying denied"}
    channel(scene, mailbox.url, recipients=[ONE, TWO])
    scene.threat()
    scene.look()
    scene.look(later=7)
    deliver(scene)
    assert (mailbox.messages, describe_channels(scene.store)[0]["waiting"]) == ([], 2)
    for mended in (TWO, ONE):
        del mailbox.refusals[mended]
        change_channel(scene.store, "team", {"digest": False})
        deliver(scene)
        assert subjects(mailbox, mended) == subjects(mailbox, TWO) == ["Threat", "Resolved:"]
    assert describe_channels(scene.store)[0]["waiting"] == 0


def test_a_failure_has_its_cause_and_plain_and_self_signed_servers_work(scene, mailbox, tmp_path):
    def outcome(url):
        change_channel(scene.store, "team", {"url": url})
        try:
            delivery.send_test(scene.store, "team")
        except MarqabError as error:
            return str(error)

    channel(scene, mailbox.url)
    assert "does not offer that encryption" in outcome(f"{mailbox.url}&mode=starttls")
    assert outcome(f"{mailbox.url}&mode=insecure") is None
    with receivers.mail_server(certificate_in=tmp_path) as secure:
        assert "asks for encryption" in outcome(secure.url)
        assert "certificate is not trusted" in outcome(f"{secure.url}&mode=starttls")
        assert outcome(f"{secure.url}&mode=starttls&verify=no") is None
    assert len(mailbox.messages) == len(secure.messages) == 1
