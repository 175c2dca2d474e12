"""Reaching Kafka: security for both clients, the topic, and the workers' place in it."""

import logging
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import (
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    KafkaError,
    NotCoordinatorError,
    TopicAlreadyExistsError,
)

from marqab.errors import MarqabError
from marqab.settings import Settings
from marqab.storage.store import StoreUnavailableError
from marqab.stream.message import MAX_MESSAGE_BYTES
from marqab.translation import Message

log = logging.getLogger(__name__)

RETENTION_DAYS = 7
# A broker that has never answered is more likely a typing error than an outage.
FIRST_CONTACT_SECONDS = 20
_ATTEMPT_SECONDS = 3
_SERVER = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?")


class BrokerDownError(StoreUnavailableError):
    """Kafka did not answer. Trying again later may work."""


class Position(NamedTuple):
    """The workers' place in one partition, in messages."""

    committed: int
    end: int

    @property
    def lag(self) -> int:
        return max(0, self.end - self.committed)


def servers(settings: Settings) -> list[str]:
    if not settings.kafka:
        raise MarqabError("Set MARQAB_KAFKA to the broker's address, such as localhost:9092.")
    names = [name.strip().split("://")[-1] for name in settings.kafka.split(",")]
    if not all(map(_SERVER.fullmatch, filter(None, names))) or not any(names):
        raise MarqabError(
            "MARQAB_KAFKA={servers} must be HOST:PORT, or several with commas.",
            servers=settings.kafka,
        )
    return [name for name in names if name]


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    if not settings.kafka_security.endswith("SSL"):
        return None
    try:
        return ssl.create_default_context(cafile=settings.kafka_ca_file)
    except OSError as error:
        raise MarqabError(
            "MARQAB_KAFKA_CA_FILE={path} is not a PEM certificate: {reason}.",
            path=settings.kafka_ca_file,
            reason=str(error),
        ) from None


def sasl_login(settings: Settings) -> tuple[str, str] | None:
    if not settings.kafka_security.startswith("SASL"):
        if settings.kafka_username or settings.kafka_password:
            raise MarqabError("A Kafka user or password needs MARQAB_KAFKA_SECURITY=SASL_SSL.")
        return None
    if not (settings.kafka_username and settings.kafka_password):
        raise MarqabError("SASL needs both MARQAB_KAFKA_USERNAME and MARQAB_KAFKA_PASSWORD.")
    return settings.kafka_username, settings.kafka_password.get_secret_value()


def client_options(settings: Settings) -> dict[str, Any]:
    """What every kafka-python client needs to connect."""
    options = {
        "bootstrap_servers": servers(settings),
        "client_id": "marqab",
        "security_protocol": settings.kafka_security,
        "ssl_context": tls_context(settings),
        "reconnect_backoff_max_ms": 2000,
    }
    if login := sasl_login(settings):
        options["sasl_mechanism"] = settings.kafka_mechanism
        options["sasl_plain_username"], options["sasl_plain_password"] = login
    return options


def connect(settings: Settings, wait_seconds: float = 0) -> KafkaAdminClient:
    """Wait for a broker that is down, and say so. A refused password or certificate fails now."""
    deadline = time.monotonic() + wait_seconds
    for attempt in count():
        try:
            return _attempt(settings)
        except BrokerDownError:
            if time.monotonic() > deadline:
                break
        if attempt == 0:
            log.warning("Kafka at %s does not answer; waiting for it.", settings.kafka)
    raise _down(settings)


def open_topic(settings: Settings) -> int:
    """Create the topic if it is missing, and return its number of partitions."""
    wait_seconds = min(FIRST_CONTACT_SECONDS, settings.kafka_wait_seconds)
    with connect(settings, wait_seconds) as admin, explained(settings):
        # Asking first lets a user who may not create topics use one that exists.
        if settings.kafka_topic not in admin.list_topics():
            with suppress(TopicAlreadyExistsError):
                admin.create_topics({settings.kafka_topic: _topic_options(admin, settings)})
        admin.wait_for_topics([settings.kafka_topic], timeout_ms=60_000)
        return len(_partitions(admin, settings))


def positions(admin: KafkaAdminClient, settings: Settings) -> dict[int, Position]:
    with explained(settings):
        partitions = _partitions(admin, settings)
        group = _committed(admin, settings.kafka_group, partitions)
        first, end = (
            admin.list_partition_offsets(dict.fromkeys(partitions, spec))
            for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
        )
    return {
        each.partition: Position(
            max(first[each].offset, group[each].offset if each in group else 0), end[each].offset
        )
        for each in partitions
    }


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    """Turn Kafka's errors into one sentence."""
    try:
        yield
    except KafkaError as error:
        name = type(error).__name__
        if error.retriable or "Timeout" in name:
            raise _down(settings) from None
        raise MarqabError(
            "Kafka at {servers} refused a request for topic {topic} ({reason}): "
            "check the MARQAB_KAFKA_* settings and the user's rights.",
            servers=settings.kafka,
            topic=settings.kafka_topic,
            reason=name,
        ) from None


def _attempt(settings: Settings) -> KafkaAdminClient:
    options = client_options(settings)
    with _Refusals() as refusals:
        try:
            return KafkaAdminClient(
                **options, bootstrap_timeout_ms=_ATTEMPT_SECONDS * 1000, request_timeout_ms=15_000
            )
        except (KafkaError, OSError, OverflowError):
            if refusals.advice:
                raise MarqabError(
                    "Kafka at {servers} {advice}.", servers=settings.kafka, advice=refusals.advice
                ) from None
            raise _down(settings) from None


def _down(settings: Settings) -> BrokerDownError:
    # A broker may hang up on a mechanism that it lacks before the client has read why.
    mechanism = ", MARQAB_KAFKA_MECHANISM" if sasl_login(settings) else ""
    return BrokerDownError(
        Message(
            "Kafka at {servers} does not answer.",
            servers=settings.kafka,
            cli=f"Start it, or check MARQAB_KAFKA{mechanism} and MARQAB_KAFKA_SECURITY.",
        )
    )


def _committed(admin: KafkaAdminClient, group: str, partitions: list[TopicPartition]) -> Any:
    """A new broker appoints its group coordinator only once it has been asked for one."""
    deadline = time.monotonic() + FIRST_CONTACT_SECONDS
    while True:
        try:
            return admin.list_group_offsets({group: partitions})[group]
        except (CoordinatorLoadInProgressError, CoordinatorNotAvailableError, NotCoordinatorError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def _partitions(admin: KafkaAdminClient, settings: Settings) -> list[TopicPartition]:
    (topic,) = admin.describe_topics([settings.kafka_topic])
    # A broker that has just started knows no topic yet, which must not read as nothing waiting.
    if not topic["partitions"]:
        raise BrokerDownError(
            Message(
                "Kafka at {servers} does not show topic {topic}: it is still starting, or the "
                "topic was deleted.",
                servers=settings.kafka,
                topic=settings.kafka_topic,
            )
        )
    return [
        TopicPartition(settings.kafka_topic, index) for index in range(len(topic["partitions"]))
    ]


def _topic_options(admin: KafkaAdminClient, settings: Settings) -> dict[str, Any]:
    replicas = settings.kafka_replicas or min(3, len(admin.describe_cluster()["brokers"]))
    days = min(RETENTION_DAYS, settings.retention_days or RETENTION_DAYS)
    return {
        "num_partitions": settings.kafka_partitions,
        "replication_factor": replicas,
        "configs": {
            "max.message.bytes": str(MAX_MESSAGE_BYTES),
            "min.insync.replicas": str(max(1, replicas - 1)),
            "retention.ms": str(days * 86_400_000),
            # Only closed segments expire.
            "segment.ms": str(6 * 3_600_000),
        },
    }


class _Refusals(logging.Handler):
    """kafka-python reports every failure to connect as a timeout, and only logs the cause."""

    advice = ""

    def __enter__(self) -> "_Refusals":
        logging.getLogger("kafka").addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("kafka").removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if "CERTIFICATE_VERIFY_FAILED" in message:
            self.advice = Message(
                "has a certificate that is not trusted: check MARQAB_KAFKA_CA_FILE"
            )
        elif "UnsupportedSaslMechanism" in message:
            self.advice = Message(
                "does not offer this SASL mechanism: check MARQAB_KAFKA_MECHANISM"
            )
        elif "SaslAuthenticationFailed" in message:
            self.advice = Message(
                "refused the sign-in: check MARQAB_KAFKA_USERNAME and MARQAB_KAFKA_PASSWORD"
            )
