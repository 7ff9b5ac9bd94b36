"""Finds out why a secured broker turns us away. To kafka-python it only seems to be absent."""

import asyncio
import ssl

from aiokafka import errors
from aiokafka.conn import create_conn

from baitwatch.errors import SettingsError
from baitwatch.runtime.kafka.access import broker_addresses, security_options
from baitwatch.settings import Settings

TIMEOUT_MS = 5_000


def check_handshake(settings: Settings) -> None:
    """Raise a SettingsError if waiting cannot help."""
    try:
        asyncio.run(_shake_hands(settings))
    except (errors.SaslAuthenticationFailed, errors.UnsupportedSaslMechanismError):
        raise SettingsError(
            "Kafka refused the login: check broker.sasl_mechanism, username and password"
        ) from None
    except ssl.SSLCertVerificationError as error:
        raise SettingsError(
            f"Kafka's certificate is not trusted ({error.verify_message}): check broker.ca_file"
        ) from None
    except (OSError, errors.KafkaError):
        return


async def _shake_hands(settings: Settings) -> None:
    host, _, port = broker_addresses(settings)[0].rpartition(":")
    connection = await create_conn(
        host.strip("[]"), int(port), request_timeout_ms=TIMEOUT_MS, **security_options(settings)
    )
    connection.close()
