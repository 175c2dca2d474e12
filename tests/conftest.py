"""Fixtures for every area. Each one also sets its `MARQAB_*` variable, so that commands agree."""

import io
import os
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from marqab.settings import Settings
from tests.services.base import Unavailable

MARQAB = [sys.executable, "-m", "marqab"]

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")

# Tests run side by side, where torch's idle threads would spin on each other's cores.
os.environ["OMP_NUM_THREADS"] = "1"
# Days follow the computer's zone, which differs between developers.
os.environ["TZ"] = "UTC"

# The developer's own installation must never be what a test writes to.
for _name in list(os.environ):
    if _name.startswith("MARQAB_") and not _name.startswith(("MARQAB_TEST_", "MARQAB_BROWSER")):
        del os.environ[_name]


@contextmanager
def required(what):
    """Skip where this machine cannot have a service, except in CI, which must have them all."""
    try:
        yield
    except Unavailable as reason:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"No {what}: {reason}")


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("MARQAB_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def settings(_own_folders):
    return Settings()


@pytest.fixture
def configure(settings, monkeypatch):
    """`configure(pace=0)` changes `settings` and the environment together."""

    def change(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"MARQAB_{name.upper()}", "" if value is None else str(value))
        parsed = Settings()
        for name in values:
            setattr(settings, name, getattr(parsed, name))
        return settings

    return change


@pytest.fixture(scope="session")
def postgres_server():
    from tests.services.postgres import postgres_server

    with required("PostgreSQL (or set MARQAB_TEST_DATABASE_URL)"), postgres_server() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database. It is not put in the settings."""
    from tests.services.postgres import fresh_database

    with fresh_database(postgres_server) as url:
        yield url


@contextmanager
def _opened(settings):
    from marqab.storage.opening import open_store

    store = open_store(settings)
    try:
        yield store
    finally:
        store.close()


@pytest.fixture
def sqlite_store(settings):
    with _opened(settings) as store:
        yield store


@pytest.fixture
def postgres_store(configure, postgres_url):
    with _opened(configure(database_url=postgres_url)) as store:
        yield store


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    return request.getfixturevalue(f"{request.param}_store")


@pytest.fixture(scope="session")
def kafka_server():
    from tests.services.kafka import kafka_server

    with required("Kafka (or set MARQAB_TEST_KAFKA)"), kafka_server() as servers:
        yield servers


@pytest.fixture
def kafka(kafka_server, configure):
    """The settings, pointed at a real broker with a topic and a group of this test's own."""
    name = f"marqab-test-{secrets.token_hex(6)}"
    return configure(kafka=kafka_server, kafka_topic=name, kafka_group=name, kafka_partitions=4)


@pytest.fixture(scope="session")
def chromium():
    """The path of an installed Chromium or Chrome, or else of Playwright's own."""
    names = [os.environ.get("MARQAB_BROWSER"), "chromium", "chromium-browser", "google-chrome"]
    if found := next(filter(None, map(shutil.which, filter(None, names))), None):
        return Path(found)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = Path(playwright.chromium.executable_path)
    with required("browser"):
        if not path.exists():
            subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"])
        if not path.exists():
            raise Unavailable("install Chromium or Chrome, or set MARQAB_BROWSER")
    return path


@pytest.fixture(scope="session")
def classifier():
    from marqab.classifiers.classifier import Classifier

    return Classifier(device="cpu")


@pytest.fixture(scope="session")
def shared():
    """The folder of corpora and captures beside the repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared, with the corpora and the captures, is not here")
    return folder


@pytest.fixture
def cli(capsys, monkeypatch):
    """`cli("rates", "--format", "json")` runs a command in this process, which is quick.

    It returns `.returncode`, `.stdout` and `.stderr`, and asserts success unless `check=False`.
    """
    from marqab.cli import main

    def run(*arguments, input="", check=True):
        data = input.encode() if isinstance(input, str) else input
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"))
        monkeypatch.setattr(sys, "argv", ["marqab", *map(str, arguments)])
        capsys.readouterr()
        code = 0
        try:
            main()
        except SystemExit as end:
            code = end.code or 0
        stdout, stderr = capsys.readouterr()
        if isinstance(code, str):
            code, stderr = 1, f"{stderr}{code}\n"
        assert not (check and code), stderr
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)

    return run


@pytest.fixture
def run_marqab():
    """Like `cli`, but in a process of its own."""

    def run(*arguments, input="", check=True):
        command = [*MARQAB, *map(str, arguments)]
        done = subprocess.run(command, input=input, capture_output=True, encoding="utf-8")
        assert not (check and done.returncode), done.stderr
        return done

    return run


@pytest.fixture
def start_marqab(tmp_path):
    """Starts a command that is killed when the test ends. Its output is in the file `.log`."""
    with ExitStack() as running:

        def start(*arguments, program=MARQAB, **options):
            log = tmp_path / f"process-{secrets.token_hex(4)}.log"
            with log.open("wb") as output:
                command = [*program, *map(str, arguments)]
                process = subprocess.Popen(command, stdout=output, stderr=output, **options)
            process.log = log
            running.callback(lambda: print(log.read_text("utf-8", "replace")[-4000:]))
            running.enter_context(process)
            running.callback(process.kill)
            return process

        yield start
