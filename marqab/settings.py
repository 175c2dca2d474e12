"""Every setting, read from `MARQAB_*` environment variables or a `.env` file."""

import os
from functools import cache
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, create_model, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError
from tzlocal import get_localzone_name

from marqab.errors import MarqabError


def _machine_zone() -> str:
    try:
        name = ZoneInfo(get_localzone_name() or "UTC").key
    except (KeyError, ValueError, OSError):
        return "UTC"
    return "UTC" if name == "Etc/UTC" else name


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MARQAB_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
    )

    # Store
    home: Path = Field(
        default_factory=lambda: user_data_path("marqab", appauthor=False),
        description="The data folder. Default: the platform's user data folder.",
    )
    database_url: SecretStr | None = Field(
        None, description="A PostgreSQL or SQLite URL. Default: SQLite in the data folder."
    )
    pseudonym_key: SecretStr | None = Field(
        None, description="The key behind author pseudonyms. Default: a file in the data folder."
    )
    retention_days: int | None = Field(
        None,
        ge=1,
        description="Days until text, link and author are cleared. Default: never.",
    )
    backup_passphrase: SecretStr | None = Field(
        None, description="Encrypts and opens backups. Default: asked for at the terminal."
    )

    # Classifier
    model: str | None = Field(
        None, description="A model folder or hub id. Default: the promoted or the bundled model."
    )
    label_map: dict[str, Literal["normal", "abusive", "hate"]] = Field(
        default_factory=dict,
        description='What another classifier\'s classes mean, as in `{"LABEL_1": "hate"}`.',
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where the model runs; `auto` takes a CUDA GPU if there is one."
    )

    # Kafka
    kafka: str | None = Field(
        None, description="Kafka bootstrap servers. Default: no broker, posts are stored directly."
    )
    kafka_topic: str = Field("marqab.posts", description="The topic that carries posts.")
    kafka_group: str = Field("marqab", description="The workers' consumer group.")
    kafka_partitions: int = Field(
        12, ge=1, description="Partitions of a new topic, and so the most workers that can help."
    )
    kafka_replicas: int | None = Field(
        None, ge=1, description="Copies of a new topic. Default: 3, or one a broker if fewer."
    )
    kafka_wait_seconds: float = Field(
        120, gt=0, description="How long a send waits for a broker that is down."
    )
    kafka_security: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        "PLAINTEXT", description="How both Kafka clients connect."
    )
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        "SCRAM-SHA-512", description="The SASL mechanism."
    )
    kafka_username: str | None = Field(None, description="The SASL user.")
    kafka_password: SecretStr | None = Field(None, description="The SASL password.")
    kafka_ca_file: Path | None = Field(
        None, description="The certificate authority for TLS. Default: the system's."
    )
    batch_size: int = Field(2000, ge=1, description="The most posts in one transaction.")
    batch_seconds: float = Field(
        0.1, gt=0, description="How long a worker waits for a batch to fill."
    )
    log_format: Literal["text", "json"] = Field("text", description="How services write logs.")

    # Collectors
    browser: Path | None = Field(
        None, description="A Chromium or Chrome program. Default: one that is installed."
    )
    labels_file: Path | None = Field(
        None, description="A file that overrides the collectors' labels and selectors."
    )
    youtube_key: SecretStr | None = Field(None, description="A YouTube Data API key.")
    x_token: SecretStr | None = Field(
        None, description="A bearer token for X's paid API, which then replaces the browser."
    )
    x_monthly_cap: float = Field(
        25, ge=0, le=10**6, description="The most US dollars to spend on X's API in a month."
    )
    meta_token: SecretStr | None = Field(
        None, description="A Graph API token for your own Facebook Pages and Instagram accounts."
    )
    pace: float = Field(2.0, ge=0, description="Mean seconds between a browser's requests.")
    request_budget: dict[str, int] = Field(
        default_factory=dict, description='Requests an hour by platform, as in `{"x": 150}`.'
    )
    token: SecretStr | None = Field(None, description="The token for `collect --server`.")

    # Web
    host: str = Field("127.0.0.1", description="The address that `serve` listens on.")
    port: int = Field(8750, ge=0, le=65535, description="The port that `serve` listens on.")
    public_url: str | None = Field(
        None, description="The address at which people reach Marqab, if behind a proxy."
    )
    trusted_proxies: str = Field(
        "127.0.0.1", description="Addresses whose forwarding headers are believed, with commas."
    )
    timezone: str = Field(
        default_factory=_machine_zone,
        description="The time zone of days, such as Asia/Beirut. Default: this computer's.",
    )

    # Alerts
    allow_private_addresses: bool = Field(
        False, description="Let watches and webhooks reach private and loopback addresses."
    )

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError("use a time zone such as Asia/Beirut") from None

    @property
    def default_database(self) -> Path:
        return self.home.expanduser() / "marqab.db"

    def key(self, name: str) -> str:
        """A platform's key, or "". A new platform's needs no field here, and is read like one."""
        source = self if name in type(self).model_fields else _with_key(name)()
        secret = getattr(source, name)
        return secret.get_secret_value().strip() if secret else ""

    def folder(self, *parts: str) -> Path:
        """The data folder, or one inside it, made on demand and closed to other users."""
        path = self.home.expanduser()
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (mode := path.stat().st_mode) & 0o077 and os.access(path, os.W_OK):
            path.chmod(mode & 0o700)
        for part in parts:
            path /= part
            path.mkdir(mode=0o700, exist_ok=True)
        return path


@cache
def _with_key(name: str) -> type[Settings]:
    field: dict[str, Any] = {name: (SecretStr | None, None)}
    return create_model("Settings", __base__=Settings, **field)


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        name = f"MARQAB_{problem['loc'][0]}".upper() if problem["loc"] else "A setting"
        value = f"={problem['input']!r}" if problem["loc"] else ""
        reason = problem["msg"].removeprefix("Value error, ")
        raise MarqabError(f"{name}{value} is not valid: {reason}.") from None
    except SettingsError as error:
        name = "MARQAB_" + str(error).split('"')[1].upper()
        raise MarqabError(f"{name} is not valid JSON; its names need double quotes.") from None
