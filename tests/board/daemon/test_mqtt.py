import json
import shutil
import signal
import socket
import subprocess
import threading

import numpy as np
import pytest
from doubles.daemon import Mosquitto, Relay, Served, until, write_config
from paho.mqtt import publish

import sigedge
from sigedge import SigedgeError
from sigedge.board.daemon.broker import Broker
from sigedge.board.daemon.client import subscribe
from sigedge.board.daemon.messages import encode
from sigedge.board.daemon.monitor.status import fetch_report
from sigedge.board.pipeline.blocks import Block
from sigedge.core.signal import Signal

SECRET = "a made-up password"


def pipeline(instrument, broker, **sink):
    source = instrument.source(channels=1, rate_hz=10, names=["x"], units="nT")
    return {"source": source, "sinks": [{"type": "mqtt", "port": broker.port, "topic": "site/a", **sink}]}


def test_messages_describe_themselves_and_outlast_a_restart_of_the_broker(daemon, instrument, tmp_path):
    with Mosquitto(tmp_path, "allow_anonymous true") as broker:
        running = daemon(pipeline(instrument, broker))
        with subscribe(f"mqtt://127.0.0.1:{broker.port}/site/#", timeout_s=30) as messages:
            instrument.write(b"1.5\n")
            first = next(messages)
        assert (first.pipeline, first.sequence, first.rate_hz, first.names, first.units) == (
            "p",
            0,
            10,
            ["x"],
            ["nT"],
        )
        assert (first.values.tolist(), first.flags) == ([[1.5]], ["unchecked"])
        assert first.time_s == pytest.approx(tmp_path.stat().st_mtime, abs=120)
        broker.stop()
        until(lambda: "MQTT broker" in running.problems())
        instrument.write(b"2.5\n")
        until(lambda: running.count("processed_frames") == 2)
        broker.start()
        messages = subscribe(f"mqtt://127.0.0.1:{broker.port}/site/a", timeout_s=30)
        with messages:
            second = next(message for message in messages if message.sequence)
        assert (second.sequence, second.first, second.values.tolist()) == (1, 1, [[2.5]])
        running.stop()
        assert running.count("undelivered_frames") == 0


@pytest.fixture
def hasty_stop(monkeypatch):
    monkeypatch.setattr("sigedge.board.daemon.sinks.mqtt._IDLE_CLOSE_S", 0.01)


def send_singly(running, instrument, values):
    for value in values:
        before = running.count("processed_frames")
        instrument.write(b"%d\n" % value)
        until(lambda before=before: running.count("processed_frames") > before)


def test_the_outbox_is_bounded_and_outlasts_the_daemon(daemon, instrument, tmp_path, hasty_stop):
    broker = Mosquitto(tmp_path, "allow_anonymous true")
    running = daemon(pipeline(instrument, broker, queue_mb=0.002))
    until(lambda: "MQTT broker" in running.problems())
    send_singly(running, instrument, range(20))
    running.stop()
    kept = running.count("postponed_frames")
    assert (5 <= kept <= 7, running.count("undelivered_frames")) == (True, 20 - kept)
    with broker, subscribe(f"mqtt://127.0.0.1:{broker.port}/site/a", timeout_s=30) as messages:
        running = daemon(pipeline(instrument, broker))
        assert [next(messages).values.item() for _ in range(kept)] == list(range(kept))
        until(lambda: running.report()["pipelines"][0]["outbox_frames"] == 0)
        running.stop()


@pytest.mark.parametrize("side", ["daemon", "subscriber"])
def test_a_cut_link_neither_loses_nor_reorders(daemon, instrument, tmp_path, side):
    with Mosquitto(tmp_path, "allow_anonymous true") as broker, Relay(broker.port) as relay:
        sending, receiving = (relay, broker) if side == "daemon" else (broker, relay)
        running = daemon(pipeline(instrument, sending))
        with subscribe(f"mqtt://127.0.0.1:{receiving.port}/site/a", timeout_s=30) as messages:
            for start in range(0, 120, 40):
                relay.is_cut = start == 40
                send_singly(running, instrument, range(start, start + 40))
            got = [next(messages) for _ in range(120)]
        running.stop()
    assert [(one.values.item(), one.missed) for one in got] == [(value, 0) for value in range(120)]


def test_files_reach_a_broker_that_was_away_once_across_a_stop_and_a_kill(tmp_path):
    (tmp_path / "drop").mkdir()
    for number in range(10):
        sigedge.write(
            tmp_path / "drop" / f"{number}.npz",
            sigedge.Recording(np.full((1, 8), number), axis=np.arange(8.0)),
        )
    broker = Mosquitto(tmp_path, "allow_anonymous true")
    source, sink = {"type": "folder", "path": "drop", "settle_s": 0}, {"type": "mqtt", "port": broker.port}
    config = write_config(tmp_path, {"source": source, "sinks": [sink]})
    for end in (signal.SIGKILL, signal.SIGTERM):
        with Served(config) as served:
            url = served.url()
            until(lambda url=url: fetch_report(url)["pipelines"][0]["outbox_frames"] == 10)
            served.process.send_signal(end)
            served.process.wait(60)
    assert "has not taken 10 frames" in served.log
    with (
        broker,
        subscribe(f"mqtt://127.0.0.1:{broker.port}", timeout_s=0.5) as messages,
        Served(config) as served,
    ):
        url = served.url()
        until(lambda: fetch_report(url)["pipelines"][0]["outbox_frames"] == 0)
        got = list(messages)
    assert [value for one in got for value in one.values[:, 0]] == list(range(10))
    assert got[-1].axis.tolist() == list(range(8))


def test_a_subscriber_counts_what_it_missed_of_a_restarted_daemon(tmp_path):
    block = Block(Signal("time", 1), 0, 1, 0.0, np.ones((1, 1)))
    sent = [("a", "first", 5), ("b", "other", 9), ("a", "first", 7), ("a", "second", 3)]
    with (
        Mosquitto(tmp_path, "allow_anonymous true") as broker,
        subscribe(f"mqtt://127.0.0.1:{broker.port}/#", timeout_s=30) as messages,
    ):
        publish.multiple(
            [(topic, encode(block, "p", *place), 1) for topic, *place in sent], "127.0.0.1", broker.port
        )
        assert [next(messages).missed for _ in sent] == [0, 0, 1, 3]


def test_a_subscriber_makes_do_with_mqtt_3():
    """The broker here is the first exchanges of MQTT 3.1.1, written from the standard."""
    payload = encode(Block(Signal("time", 1), 0, 1, 0.0, np.ones((1, 1))), "p", "run", 0)

    def serve(listener):
        while True:
            with listener.accept()[0] as client:
                if client.recv(999)[8] != 4:  # the protocol's level
                    client.sendall(bytes([0x20, 2, 0, 1]))
                    continue
                client.sendall(bytes([0x20, 2, 0, 0]))
                client.sendall(bytes([0x90, 3, *client.recv(999)[2:4], 1]))
                size = 3 + len(payload)
                client.sendall(bytes([0x30, 0x80 | size % 128, size // 128]) + b"\0\1t" + payload)
                return client.recv(999)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        with subscribe(f"mqtt://127.0.0.1:{listener.getsockname()[1]}/t", timeout_s=30) as messages:
            assert next(messages).values.tolist() == [[1]]


def test_tls_and_credentials_and_no_secret_in_logs_or_reports(
    daemon, instrument, tmp_path, caplog, hasty_stop
):
    if not shutil.which("openssl") or not shutil.which("mosquitto_passwd"):
        pytest.skip("openssl or mosquitto is not installed")
    key, certificate, passwords = (tmp_path / name for name in ("key.pem", "ca.pem", "passwords"))
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    request += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "sensor", SECRET], check=True)
    for name, password in (("right", SECRET), ("wrong", SECRET + "!")):
        (tmp_path / name).write_text(f'username = "sensor"\npassword = "{password}"\n')
    right = {"ca_file": certificate, "credentials_file": tmp_path / "right"}
    caplog.set_level("DEBUG")
    with Mosquitto(
        tmp_path, f"certfile {certificate}", f"keyfile {key}", f"password_file {passwords}"
    ) as broker:
        sinks = [right, right | {"credentials_file": "wrong"}, {"credentials_file": "right", "tls": True}]
        config = pipeline(instrument, broker)
        running = daemon(config | {"sinks": [config["sinks"][0] | sink for sink in sinks]})
        with subscribe(f"mqtts://127.0.0.1:{broker.port}/site/a", timeout_s=30, **right) as messages:
            instrument.write(b"7\n")
            assert np.array_equal(next(messages).values, [[7]])
        until(lambda: "Not authorized" in running.problems() and "certificate verify" in running.problems())
        assert SECRET not in json.dumps(running.report()) + caplog.text
        running.stop()


def test_a_password_that_leaves_the_machine_takes_tls_by_default():
    assert Broker(host="broker.invalid", credentials_file="x").address == ("broker.invalid", 8883)
    assert not Broker(credentials_file="x").uses_tls


@pytest.mark.parametrize("text", [f"password = {SECRET}", f'password = "{SECRET}"', f"sensor:{SECRET}"])
def test_a_bad_credentials_file_is_not_quoted(tmp_path, text):
    (tmp_path / "login").write_text(text)
    with pytest.raises(SigedgeError, match="login") as caught:
        Broker(credentials_file=tmp_path / "login").client()
    assert "made-up" not in str(caught.value)
