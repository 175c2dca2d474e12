"""E-mail through Apprise, one recipient at a time, with the real cause of a failure."""

import re
import smtplib
import ssl
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from unicodedata import category

from marqab.errors import MarqabError
from marqab.translation import Message

TIMEOUT = 10
# SMTP's code for a server that closes the connection.
HUNG_UP = 421
_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)*", re.ASCII)


class RecipientError(MarqabError):
    """One recipient did not get the message, and may on another try."""


class RefusedError(RecipientError):
    """The server says that it will never take the message for this recipient."""


def is_mail(service: Any) -> bool:
    return bool(getattr(service, "smtp_host", None))


def addresses(service: Any) -> list[str]:
    named = [address for _, address in service.targets]
    return list(dict.fromkeys([*named, *sorted(service.cc), *sorted(service.bcc)]))


def checked_addresses(typed: Iterable[str]) -> tuple[str, ...]:
    # An address copied out of Arabic text often brings invisible direction marks with it.
    visible = "".join(letter for letter in " ".join(typed) if category(letter) != "Cf")
    parts = re.findall(r"[^\s,;،؛]+", visible)
    return tuple(dict.fromkeys(map(_checked_address, parts)))


def _checked_address(typed: str) -> str:
    user, _, domain = typed.partition("@")
    with suppress(UnicodeError):
        if _ADDRESS.fullmatch(address := f"{user}@{domain.encode('idna').decode().lower()}"):
            return address
    raise ValueError(Message("{text!r} is not an e-mail address.", text=typed))


def address_to(service: Any, recipient: str) -> None:
    names = {address: name for name, address in service.targets}
    service.targets = [(names.get(recipient, False), recipient)]
    service.cc, service.bcc = set(), set()


def raise_cause(service: Any, recipient: str) -> None:
    """Apprise says only that it failed. This takes its steps again, short of sending anything."""
    try:
        _rehearse(service, recipient)
    except ssl.SSLCertVerificationError:
        raise MarqabError(
            "The mail server's certificate is not trusted. If the server is your own, choose to "
            "accept a self-signed one.",
            cli="In a URL, that is verify=no.",
        ) from None
    except (ssl.SSLError, smtplib.SMTPNotSupportedError):
        raise MarqabError(
            "The mail server does not offer that encryption or sign-in; choose another.",
            cli="In a URL, the encryption is mode=starttls, mode=ssl or mode=insecure.",
        ) from None
    except smtplib.SMTPAuthenticationError:
        raise MarqabError("The mail server refused the user name or the password.") from None
    except OSError:
        raise MarqabError(
            "The mail server did not answer; check its name, its port and the encryption."
        ) from None


def _rehearse(service: Any, recipient: str) -> None:
    context = ssl.create_default_context()
    if not service.verify_certificate:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    server = service.smtp_host, service.port
    with (
        smtplib.SMTP_SSL(*server, timeout=TIMEOUT, context=context)
        if service.secure_mode == "ssl"
        else smtplib.SMTP(*server, timeout=TIMEOUT)
    ) as smtp:
        if service.secure_mode == "starttls":
            smtp.starttls(context=context)
        smtp.ehlo_or_helo_if_needed()
        if service.user and service.password:
            smtp.login(service.user, service.password)
        code, _ = smtp.mail(service.from_addr[1])
        if code == 530:
            raise MarqabError("The mail server asks for encryption, or a user name and password.")
        if code >= 400:
            raise MarqabError("The mail server refused the sender (code {code}).", code=code)
        try:
            code, _ = smtp.rcpt(recipient)
        except UnicodeEncodeError:
            raise RefusedError("{text!r} is not an e-mail address.", text=recipient) from None
        except smtplib.SMTPServerDisconnected:
            # Some servers hang up on an address that they will not take.
            code = HUNG_UP
    if code >= 400:
        error = RefusedError if code >= 500 else RecipientError
        raise error(Message("The mail server refused a recipient (code {code}).", code=code))
