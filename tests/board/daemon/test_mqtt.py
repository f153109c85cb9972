import json
import shutil
import subprocess

import numpy as np
import pytest
from doubles.daemon import Mosquitto, until

from sigedge import SigedgeError
from sigedge.board.daemon.broker import Broker
from sigedge.board.daemon.client import subscribe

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
        # Held back until the subscriber is there again, as a broker keeps nothing for one that is not.
        with running.pipelines[0].sinks[0]._client._out_message_mutex:
            broker.start()
            messages = subscribe(f"mqtt://127.0.0.1:{broker.port}/site/a", timeout_s=30)
        with messages:
            second = next(message for message in messages if message.sequence)
        assert (second.sequence, second.first, second.values.tolist()) == (1, 1, [[2.5]])
        running.stop()
        assert running.count("undelivered_frames") == 0


def test_an_absent_broker_costs_bounded_memory_and_its_losses_are_counted(
    daemon, instrument, tmp_path, monkeypatch
):
    monkeypatch.setattr("sigedge.board.daemon.sinks.mqtt._CLOSE_S", 0.01)
    with Mosquitto(tmp_path, "allow_anonymous true") as broker:
        running = daemon(pipeline(instrument, broker, queue_mb=0.001))
    until(lambda: "MQTT broker" in running.problems())
    for sent in range(1, 21):
        instrument.write(b"1\n")
        until(lambda sent=sent: running.count("processed_frames") == sent)
    assert running.count("undelivered_frames") >= 15
    running.stop()
    assert running.count("undelivered_frames") == 20


def test_tls_and_credentials_and_no_secret_in_logs_or_reports(
    daemon, instrument, tmp_path, caplog, monkeypatch
):
    if not shutil.which("openssl") or not shutil.which("mosquitto_passwd"):
        pytest.skip("openssl or mosquitto is not installed")
    monkeypatch.setattr("sigedge.board.daemon.sinks.mqtt._CLOSE_S", 0.01)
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
