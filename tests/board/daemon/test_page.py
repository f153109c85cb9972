"""The page in a real browser, on a desktop and a phone. Set SCREENSHOTS to a folder to see it."""

import os
import re
import shutil
import socket
import time
from pathlib import Path

import numpy as np
import pytest
from doubles.daemon import free_port, until
from playwright.sync_api import expect, sync_playwright

from sigedge.core.simulate.ultrasound import ultrasound_scans

MARKUP = "<img src=x onerror=alert(1)>"
SIZES = {"desktop": {"width": 1280, "height": 900}, "phone": {"width": 360, "height": 740}}
QUIET = "--disable-quic --disable-background-networking --disable-component-update --no-proxy-server"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture(params=SIZES)
def page(browser, request):
    page, errors = browser.new_page(viewport=SIZES[request.param]), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not errors
    page.close()


def picture(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}-{page.viewport_size['width']}.png")


def expect_state(target, text, tone):
    expect(target).to_have_text(re.compile(text))
    expect(target).to_have_class(re.compile(tone))


def test_it_is_green_only_while_frames_can_flow(daemon, page):
    port = free_port()
    running = daemon({"source": {"type": "tcp", "port": port, "listen": True, "channels": 1}})
    page.goto(running.monitor.url)
    whole, own = page.locator("#state"), page.locator("summary .state")
    expect_state(whole, "has problems", "bad")
    with socket.create_connection(("127.0.0.1", port)) as device:
        expect_state(own, "no frames yet", "warn")
        device.sendall(b"1\n")
        expect_state(whole, "healthy", "good")
        expect(page.locator(".brief")).to_contain_text(re.compile(r"last frame [\d.]+ s ago"))
    expect_state(own, "has problems", "bad")
    page.click("summary")
    expect(page.locator(".outages li").first).to_contain_text(re.compile("and since.*closed the connection"))
    picture(page, "away")
    running.stop()
    expect_state(own, "ended", "bad")
    running.monitor.__exit__()
    expect_state(whole, "no answer", "bad")
    expect_state(own, "unknown", "bad")
    picture(page, "stopped")
    running.monitor.__enter__()


def test_the_rows_of_a_table_come_newest_first(daemon, instrument, page, monkeypatch):
    running = daemon({"source": instrument.source(channels=1)})
    table = {"names": ["time", MARKUP], "units": ["s", "mm"], "rows": [[86400.25, 1.5]]}
    monkeypatch.setattr(
        running.pipelines[0].traces, "drawn", lambda view: {"titles": [], "panels": {}, "table": table}
    )
    page.goto(running.monitor.url)
    page.click("summary")
    expect(page.locator("th")).to_have_text(["time (UTC)", f"{MARKUP} (mm)"])
    table["rows"].append([86401, None])
    expect(page.locator("td")).to_have_text(
        ["1970-01-02 00:00:01.000", "\u2013", "1970-01-02 00:00:00.250", "1.5"]
    )


@pytest.fixture
def instruments(daemon, instrument, tmp_path, rng):
    """Six live channels, and replays of scans and of spectra."""
    axis = 900 + 1600 * np.linspace(0, 1, 512) ** 2
    np.save(tmp_path / "spectra.npy", np.exp(-(((axis - 1450) / 40) ** 2)) + rng.normal(0, 0.03, (20, 512)))
    np.save(tmp_path / "scans.npy", ultrasound_scans(rng, 64, 1024))

    def replay(name, model, **keys):
        source = {"type": "file", "path": f"{name}.npy", "rate_hz": 20, "paced": True, "repeat": True, **keys}
        return {
            "name": name,
            "model": model,
            "source": source,
            "sinks": [{"type": "file", "directory": name}],
        }

    keys = {"names": [MARKUP, *"bcdef"], "units": "nT", "binary": {"dtype": "float64"}, "silence_s": 999}
    running = daemon(
        {"model": "magnetic", "source": instrument.source(channels=6, rate_hz=1000, **keys)},
        replay("spectra", "spectrum", axis=axis.tolist(), axis_unit="nm"),
        replay("scans", "ultrasound") | {"snr_db": 30},
    )

    def send(level):
        before = running.count("received_frames")
        instrument.write(
            (level + 5 * np.sin(np.arange(4096) / 200)[:, None] + rng.normal(size=(4096, 6))).tobytes()
        )
        until(lambda: running.count("processed_frames") >= before + 3584)

    send(48_000)
    return running, send


def legend(page, figure, share):
    """What the cursor reads at that share of a plot's width."""
    area = figure.locator(".u-over")
    area.hover(position={"x": share * until(area.bounding_box)["width"], "y": 40})
    page.wait_for_timeout(50)
    return [
        float(text.split()[0])
        for text in figure.locator(".u-value").all_text_contents()
        if text[0] != "\u2013"
    ]


def test_plots_can_be_read(page, instruments):
    running, send = instruments
    page.goto(running.monitor.url)
    series, spectra, scans = (page.locator("details").nth(place) for place in range(3))
    expect(scans.locator(".brief")).to_contain_text(" : 1")
    assert page.locator("details[open]").count() == 0
    picture(page, "overview")

    series.locator("summary").click()
    expect(series.locator("figcaption")).to_have_text([MARKUP, *"bcdef"])
    assert page.locator("img").count() == 0
    first = series.locator("figure").first
    time_s, _, result = legend(page, first, 0.5)
    assert (time_s, result) == (
        pytest.approx(-2.05, abs=0.05),
        pytest.approx(48_000 + 5 * np.sin(10.24), abs=1.5),
    )
    picture(page, "series")
    with page.expect_response(re.compile("columns=2048")):
        series.get_by_text("Pause").click()
    send(100)
    page.wait_for_timeout(1200)
    assert legend(page, first, 0.5)[1] > 47_000
    series.get_by_text("Pause").click()
    until(lambda: legend(page, first, 0.5)[1] < 200)
    series.get_by_text("Spectral density").click()
    _, raw_density, _ = until(
        lambda: (found := legend(page, first, 0.9)) and "nT/√Hz" in first.inner_text() and found
    )
    assert raw_density == pytest.approx(1 / 500**0.5, rel=0.6)
    picture(page, "density")
    series.locator("figure").last.scroll_into_view_if_needed()
    expect(series.locator("figure").last.locator("canvas")).to_be_visible()
    series.locator("summary").click()

    spectra.locator("summary").click()
    wavelength_nm, _, height = legend(page, spectra.locator("figure"), (1450 - 900) / 1600)
    assert (wavelength_nm, height) == (pytest.approx(1450, abs=15), pytest.approx(1, abs=0.2))
    picture(page, "spectra")
    spectra.locator("summary").click()
    scans.locator("summary").click()
    expect(scans.locator("dl")).to_contain_text("30 dB")
    expect(scans.locator("canvas")).to_be_visible()
    picture(page, "scans")


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_it_works_at_250_kbit_a_second(page, instruments):
    network, sizes_bytes = page.context.new_cdp_session(page), []
    network.send("Network.enable")
    slow = {"offline": False, "latency": 200, "downloadThroughput": 250e3 / 8, "uploadThroughput": 250e3 / 8}
    network.send("Network.emulateNetworkConditions", slow)
    network.on("Network.loadingFinished", lambda event: sizes_bytes.append(event["encodedDataLength"]))
    page.goto(instruments[0].monitor.url)
    page.click("summary")
    expect(page.locator("canvas").first).to_be_visible()
    sizes_bytes.clear()
    started_s = time.monotonic()
    page.wait_for_timeout(3000)
    assert 0 < 8 * sum(sizes_bytes) / (time.monotonic() - started_s) < 100e3
    assert "no answer" not in page.inner_text("#state")
