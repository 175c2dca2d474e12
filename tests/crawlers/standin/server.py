"""One loopback server that answers for every host, and a browser that can reach nothing else."""

import datetime
import json
import os
import shlex
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from marqab.crawlers.profiles import has_screen
from tests.crawlers.standin import facebook, graph, x, x_api, youtube
from tests.crawlers.standin.threads import Thread

_HOSTS = {"www.facebook.com": facebook.answer, "x.com": x.answer}
_APIS = {"youtube": youtube.answer, "2": x_api.answer, "graph": graph.answer}


@dataclass
class Request:
    path: str
    query: dict
    headers: dict


@dataclass
class Site:
    """`with Site(folder, chromium) as site:`, then set MARQAB_BROWSER to `site.browser`."""

    folder: object
    chromium: object = None
    language: str = "en"
    delay: float = 0
    # Facebook loads comments on scrolling, with no button.
    endless: bool = False
    # Another app on the same data. It draws late, takes a second click as a second request, and
    # draws only the comments near the screen. It has no router, and says less in its payloads.
    clumsy: bool = False
    # Facebook covers the page with its sign-in dialog.
    walled: bool = False
    # X answers this many requests, and then none until the reset.
    window: int = 10**6
    window_ends: int = 0
    window_used: int = 0
    # Lists stop advancing, and send their second page for ever.
    loops: bool = False
    # X gives no more cursors after this many replies to one post.
    ceiling: int = 10**9
    # Labels that replace the site's own.
    labels: dict = field(default_factory=dict)
    # X's operations by their usual names, where they have others.
    operations: dict = field(default_factory=dict)
    # X ranks replies whatever is asked.
    always_ranks: bool = False
    # X's API answers with its new field names.
    says_post: bool = False
    # By number of the data request: what goes wrong. A fault that is not `once` stays.
    faults: dict = field(default_factory=dict)
    state: str | None = None
    # From this data request on, none is answered until `release` is called.
    stall_at: int = 10**9
    threads: dict = field(default_factory=dict)
    # The newspaper's pages by path: (status, headers, body), or a function that gives them.
    pages: dict = field(default_factory=dict)
    # What the site has seen.
    opened_at: float | None = None
    refusals: int = 0
    billed: int = 0
    times: list = field(default_factory=list)
    paths: list = field(default_factory=list)
    writes: list = field(default_factory=list)
    media: list = field(default_factory=list)
    cookies: str = ""
    _released: object = field(default_factory=threading.Event)
    _turns: object = field(default_factory=threading.Lock)

    def add_thread(self, platform, comments, seed=0, **options):
        thread = Thread(platform, len(self.threads) + 1, comments, seed, **options)
        self.threads[thread.id] = thread
        return thread

    def listed(self, platform):
        return [thread for thread in reversed(self.threads.values()) if thread.platform == platform]

    def fail(self, request, fault, once=False):
        self.faults[request] = fault, once

    def release(self):
        self._released.set()

    def next_fault(self):
        """Called for each data request."""
        with self._turns:
            self.times.append(time.time())
            fault, once = self.faults.get(len(self.times), (self.state, False))
            self.state = self.state if once else fault
            stalls = len(self.times) >= self.stall_at
        if stalls:
            self._released.wait(120)
        time.sleep(self.delay)
        return fault

    def answer(self, host, request):
        if request.path.startswith("/write"):
            self.writes.append(request.path)
            return 200, {}, "{}"
        if request.path.startswith("/media"):
            self.media.append(request.path)
            return 200, {}, "media"
        self.paths.append(request.path)
        if host in _HOSTS:
            self.opened_at = self.opened_at or time.time()
            self.cookies = request.headers.get("cookie", "")
            if request.path == "/" and "home" in self.pages:
                return self.pages["home"]
            return _HOSTS[host](self, request)
        if not host.startswith("127.0.0.1"):
            return None
        if api := _APIS.get(request.path.split("/")[1]):
            return api(self, request)
        address = f"{request.path}?{urlencode(request.query)}"
        page = self.pages.get(address) or self.pages.get(request.path, (404, {}, ""))
        return page() if callable(page) else page

    def __enter__(self):
        self._servers = [_serve(self, _tls(self.folder)), _serve(self, None)]
        secure, plain = (server.server_port for server in self._servers)
        self.address = f"http://127.0.0.1:{plain}"
        flags = [f"--host-resolver-rules=MAP * 127.0.0.1:{secure}", "--no-proxy-server"]
        command = shlex.join([str(self.chromium), *flags, "--ignore-certificate-errors"])
        self.browser = self.folder / "browser.sh"
        self.browser.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        self.browser.chmod(0o700)
        self._screen = None if has_screen() or not shutil.which("Xvfb") else _start_screen()
        return self

    def __exit__(self, *_error):
        for server in self._servers:
            server.shutdown()
            server.server_close()
        if self._screen:
            os.environ.pop("DISPLAY", None)
            self._screen.terminate()
            self._screen.wait()


def _start_screen():
    """X refuses a browser with no window."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1000x1500x24", "-nolisten", "tcp"]
    screen = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    with screen.stdout:
        os.environ["DISPLAY"] = f":{screen.stdout.readline().strip()}"
    return screen


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        url = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("content-length", 0))).decode(errors="replace")
        request = Request(unquote(url.path), dict(parse_qsl(url.query or form)), self.headers)
        if not (answer := self.server.site.answer(self.headers["host"], request)):
            self.close_connection = True
            return
        status, headers, body = answer
        body = json.dumps(body, ensure_ascii=False) if isinstance(body, dict | list) else body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        defaults = {"content-type": "text/html; charset=utf-8", "content-length": len(body)}
        for name, value in (defaults | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = "content-length" in headers

    do_POST = do_GET

    def log_message(self, *_arguments):
        pass


def _serve(site, tls):
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.site = site
    server.socket.listen(64)
    if tls:
        server.socket = tls.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    return server


def _tls(folder):
    key, today = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=stand-in")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, today, today)
    pem, path = serialization.Encoding.PEM, folder / "stand-in.pem"
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(secret + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context
