"""How to reach the brokers, worked out once for both clients, and what their failures mean."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import errors

from baitwatch.errors import BadRecordError, SettingsError, UnavailableError
from baitwatch.settings import Settings
from baitwatch.settings.broker import BrokerSettings

DEFAULT_PORT = 9092
_ADDRESS = re.compile(r"(?:(?:kafka|plaintext)://)?([\w.-]+|\[[\da-f:]+\])(?::(\d{1,5}))?/?", re.I)
_LOOPBACK = re.compile(r"(localhost|127[\d.]+|\[::1\]):\d+", re.I)


def broker_addresses(settings: Settings) -> list[str]:
    """Each as host:port."""
    if not settings.kafka:
        raise SettingsError("kafka is not set: set BAITWATCH_KAFKA to a broker's host:port")
    found = [_ADDRESS.fullmatch(entry) for entry in re.findall(r"[^\s,;]+", settings.kafka)]
    if not found or not all(match and int(match[2] or 0) < 2**16 for match in found):
        raise SettingsError(
            "kafka must be host:port, or several with commas between them;"
            " TLS and logins are set under [broker]"
        )
    return [f"{match[1]}:{match[2] or DEFAULT_PORT}" for match in found if match]


def is_on_this_machine(settings: Settings) -> bool:
    return all(map(_LOOPBACK.fullmatch, broker_addresses(settings)))


def tls_context(broker: BrokerSettings) -> ssl.SSLContext | None:
    if not broker.tls:
        return None
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
        if broker.cert_file:
            # With no password given, OpenSSL would stop to ask for one.
            context.load_cert_chain(broker.cert_file, broker.key_file, password="")
    except OSError as error:
        raise SettingsError(
            f"broker.ca_file, cert_file and key_file must be unencrypted PEM files: {error}"
        ) from None
    return context


def client_options(settings: Settings) -> dict[str, Any]:
    """For kafka-python's producer and its admin client."""
    return {
        "bootstrap_servers": broker_addresses(settings),
        "client_id": "baitwatch",
        "bootstrap_timeout_ms": 5_000,
        "request_timeout_ms": 10_000,
        "reconnect_backoff_max_ms": 1_000,
        **security_options(settings),
    }


def security_options(settings: Settings) -> dict[str, Any]:
    broker = settings.broker
    options: dict[str, Any] = {
        "security_protocol": "SSL" if broker.tls else "PLAINTEXT",
        "ssl_context": tls_context(broker),
    }
    if broker.password:
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": broker.sasl_mechanism,
            "sasl_plain_username": broker.username,
            "sasl_plain_password": broker.password.get_secret_value(),
        }
    return options


@contextmanager
def sorted_failures() -> Iterator[None]:
    """Turn kafka-python's errors into "try again", "can never work" and "mend the settings"."""
    try:
        yield
    except (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError):
        raise BadRecordError("Kafka refuses it: it is over the topic's max.message.bytes") from None
    except errors.KafkaError as error:
        if error.retriable and "bootstrap" in str(error):
            hint = "if it is up, check kafka, and tls and the login under [broker]"
            raise UnavailableError(f"Kafka is not available: {error} ({hint})") from None
        if error.retriable:
            raise UnavailableError(f"Kafka is not available: {error}") from None
        raise SettingsError(f"Kafka refused; check [broker] and its ACLs: {error}") from None
