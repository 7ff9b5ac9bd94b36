"""Kafka topics, security and worker settings."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, FilePath, SecretStr, model_validator

from baitwatch.settings.section import Section

Mechanism = Annotated[
    Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"],
    BeforeValidator(lambda name: str(name).upper()),
]


class BrokerSettings(Section):
    prefix: str = Field(default="baitwatch", pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$")
    partitions: int = Field(default=6, ge=1, le=10_000)
    replicas: int | None = Field(default=None, ge=1, le=100)  # Unset: 3, or every broker if fewer.
    retention_days: int = Field(default=7, ge=1, le=36_500)
    # How long a dead worker's partitions wait. Brokers refuse less than 6 by default.
    session_timeout_seconds: float = Field(default=15, ge=1, le=300)
    tls: bool = False
    ca_file: FilePath | None = None  # Unset: the system's authorities.
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    sasl_mechanism: Mechanism | None = None
    username: str | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _check_security(self) -> Self:
        # Half a configuration must not fall back to an open or anonymous connection.
        login = (self.sasl_mechanism, self.username, self.password)
        if any(login) and not all(login):
            raise ValueError("set sasl_mechanism, username and password together")
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("ca_file and cert_file need tls = true")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        return self
