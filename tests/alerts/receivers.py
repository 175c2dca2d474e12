"""A webhook and a mail server on loopback."""

import json
import ssl
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.services.base import free_port


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        hook = self.server
        status = hook.statuses.pop(0) if hook.statuses else 200
        request = SimpleNamespace(headers=self.headers, body=body, json=json.loads(body))
        request.time, request.path = time.monotonic(), self.path
        hook.requests.append(request)
        hook.answering.wait()
        self.send_response(status)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook():
    """`.statuses` are the next answers; clearing `.answering` makes it hang."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hook) as hook:
        hook.requests, hook.statuses, hook.answering = [], [], threading.Event()
        hook.answering.set()
        hook.url = f"http://127.0.0.1:{hook.server_port}/hook"
        threading.Thread(target=hook.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield hook
        finally:
            hook.answering.set()
            hook.shutdown()


class _Mailbox:
    def __init__(self, port):
        # `refusals` has the answer to give for a recipient.
        self.messages, self.refusals, self.port = [], {}, port
        self.url = f"mailto://127.0.0.1:{port}?from=marqab@example.org&to=team@example.org"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusals.get(address) == "hang up":
            server.transport.close()
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


def _self_signed(folder):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    period = datetime.now(UTC) - timedelta(days=1), datetime.now(UTC) + timedelta(days=1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *period)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    public = certificate.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
    (folder / "server.pem").write_bytes(private + public)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder / "server.pem")
    return context


@contextmanager
def mail_server(certificate_in=None):
    """Given a folder for a self-signed certificate, it insists on STARTTLS."""
    port = free_port()
    mailbox = _Mailbox(port)
    options = {"server_hostname": "localhost", "ready_timeout": 90}
    if certificate_in:
        options |= {"tls_context": _self_signed(certificate_in), "require_starttls": True}
    controller = Controller(mailbox, "127.0.0.1", port, **options)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
