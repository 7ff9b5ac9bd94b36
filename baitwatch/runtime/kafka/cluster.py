"""Creates the topics, and asks the brokers how far the workers have come."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaTimeoutError, TopicAlreadyExistsError
from kafka.net.compat import KafkaNetClient

from baitwatch.errors import SettingsError
from baitwatch.runtime.kafka.access import client_options, sorted_failures
from baitwatch.runtime.kafka.messages import MAX_MESSAGE_BYTES, Stage, Topic
from baitwatch.settings import Settings

USUAL_REPLICAS = 3
DAY_MS = 86_400_000
# Kafka drops whole segments, and by default closes one after a week, doubling the retention.
SEGMENT_MS = 3_600_000


@contextmanager
def admin_client(settings: Settings) -> Iterator[KafkaAdminClient]:
    with sorted_failures(), ExitStack() as closing:

        def connect(**options: Any) -> KafkaNetClient:
            # An admin client that finds no broker would leave its thread running.
            client = KafkaNetClient(**options)
            closing.callback(client.close)
            return client

        try:
            admin = KafkaAdminClient(**client_options(settings), kafka_client=connect)
        except KafkaTimeoutError:
            if settings.broker.tls or settings.broker.password:
                from baitwatch.runtime.kafka.handshake import check_handshake

                check_handshake(settings)
            raise
        closing.pop_all()
        with admin:
            yield admin


def create_topics(settings: Settings) -> None:
    """Those that exist are left as they are."""
    broker = settings.broker
    with admin_client(settings) as admin:
        missing = _missing_topics(admin, broker.prefix)
        if not missing:
            return
        brokers = len(admin.describe_cluster()["brokers"])
        replicas = broker.replicas or min(USUAL_REPLICAS, brokers)
        if replicas > brokers:
            raise SettingsError(f"broker.replicas is {replicas}, but Kafka has {brokers} broker(s)")
        configs = {
            "retention.ms": broker.retention_days * DAY_MS,
            "segment.ms": SEGMENT_MS,
            "cleanup.policy": "delete",
            "max.message.bytes": MAX_MESSAGE_BYTES,
            # A write counts once two replicas hold it, where one can be spared.
            "min.insync.replicas": 2 if replicas > 2 else 1,
        }
        layout = {
            "num_partitions": broker.partitions,
            "replication_factor": replicas,
            "configs": {name: str(value) for name, value in configs.items()},
        }
        for name in missing:
            with suppress(TopicAlreadyExistsError):  # Another worker was quicker.
                admin.create_topics({name: layout})
        admin.wait_for_topics(missing)


def lag(settings: Settings) -> dict[Stage, int]:
    """How many messages each stage has yet to acknowledge.

    Stages are read in the order of the stream, so a message on its way is counted by one of them.
    """
    with admin_client(settings) as admin:
        return {stage: _lag(admin, stage, settings.broker.prefix) for stage in Stage}


def check_broker(settings: Settings) -> str:
    """Describe the broker's state for `doctor`, or raise why it cannot be used."""
    with admin_client(settings) as admin:
        missing = _missing_topics(admin, settings.broker.prefix)
    if missing:
        return f"reachable; the first `crawl` or `worker` will create {', '.join(missing)}"
    return "; ".join(f"{count:,} messages to {stage}" for stage, count in lag(settings).items())


def partitions(admin: KafkaAdminClient, topic: str) -> list[TopicPartition]:
    (described,) = admin.describe_topics([topic])
    return [TopicPartition(topic, part["partition_index"]) for part in described["partitions"]]


def _missing_topics(admin: KafkaAdminClient, prefix: str) -> list[str]:
    return sorted({topic.under(prefix) for topic in Topic}.difference(admin.list_topics()))


def _lag(admin: KafkaAdminClient, stage: Stage, prefix: str) -> int:
    parts = partitions(admin, stage.reads.under(prefix))
    group = stage.group(prefix)
    done = admin.list_group_offsets(group)[group]
    first = admin.list_partition_offsets(dict.fromkeys(parts, OffsetSpec.EARLIEST))
    end = admin.list_partition_offsets(dict.fromkeys(parts, OffsetSpec.LATEST))
    return sum(end[p].offset - max(first[p].offset, done.get(p, first[p]).offset) for p in parts)
