import pytest
from kafka import KafkaConsumer, TopicPartition

from marqab.errors import MarqabError
from marqab.stream import broker
from marqab.stream.message import unpack
from marqab.stream.producer import KafkaSink
from tests.services.base import free_port
from tests.storage.samples import post
from tests.stream.cluster import positions, send


def test_the_first_send_makes_the_topic_and_fills_every_partition(kafka):
    sent = [post(number, thread_id="viral") for number in range(200)]
    send(kafka, sent)

    assert [position.end for position in positions(kafka).values()] == [1, 1, 1, 1]
    consumer = KafkaConsumer(bootstrap_servers=kafka.kafka, auto_offset_reset="earliest")
    consumer.assign([TopicPartition(kafka.kafka_topic, index) for index in range(4)])
    received = [each for _ in range(4) for each in unpack(next(consumer).value)[0]]
    consumer.close()
    assert sorted(received, key=lambda each: int(each.id)) == sent


def test_an_existing_topic_keeps_its_partitions(kafka, configure, cli):
    assert "4 partitions" in cli("migrate").stderr
    assert broker.open_topic(configure(kafka_partitions=9)) == 4


def test_a_topic_that_the_broker_does_not_show_is_not_taken_for_an_empty_one(kafka):
    with pytest.raises(broker.BrokerDownError, match="still starting"):
        positions(kafka)


def test_a_post_beyond_any_limit_is_refused(kafka):
    with pytest.raises(MarqabError, match="too large"):
        send(kafka, [post(1, "ع" * 2_000_000)])


def test_a_topic_that_cannot_exist_is_one_sentence(kafka, configure):
    with pytest.raises(MarqabError, match="MARQAB_KAFKA_"):
        send(configure(kafka_replicas=99), [post()])


@pytest.mark.parametrize("command", [["import", "posts.csv"], ["worker"]])
def test_a_broker_that_is_down_is_one_sentence(configure, run_marqab, tmp_path, command):
    (tmp_path / "posts.csv").write_text("text\nمرحبا\n", "utf-8")
    configure(kafka=f"127.0.0.1:{free_port()}", kafka_wait_seconds=1)
    done = run_marqab(*command, check=False)
    assert done.returncode == 1
    assert "does not answer. Start it" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_a_worker_with_no_broker_named_says_what_to_set(cli):
    assert "Set MARQAB_KAFKA" in cli("worker", check=False).stderr


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"kafka_security": "SASL_SSL"}, "MARQAB_KAFKA_USERNAME"),
        ({"kafka_username": "me", "kafka_password": "secret"}, "MARQAB_KAFKA_SECURITY"),
        ({"kafka_security": "SSL", "kafka_ca_file": "missing.pem"}, "MARQAB_KAFKA_CA_FILE"),
        ({"kafka": "127.0.0.1:port"}, "HOST:PORT"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_connecting(configure, values, named):
    with pytest.raises(MarqabError, match=named):
        KafkaSink(configure(**{"kafka": "127.0.0.1:1"} | values))
