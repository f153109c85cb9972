from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

START = datetime(2024, 3, 25, 10, 0, 0)


def table(times, heading="time (s)"):
    return f"{heading},x\n" + "".join(f"{time},{(7 * row) % 11}.5\n" for row, time in enumerate(times))


def stamped(form, start=START, step_s=2.0):
    return table([f"{start + timedelta(seconds=step_s * row):{form}}" for row in range(40)], "time")


@pytest.mark.parametrize("jitter", [0, 0.02, 0.1])
@pytest.mark.parametrize(
    "lost", [[1], [398], [50, 51, 52, 200], list(range(100, 250)), list(range(5, 395, 13))]
)
def test_missing_rows_become_gaps(read_text, rng, jitter, lost):
    times = np.delete(np.arange(400) + rng.uniform(-jitter, jitter, 400), lost) / 50
    recording = read_text(table(times))
    assert list(np.flatnonzero(np.isnan(recording.values[0]))) == lost
    assert recording.rate_hz == pytest.approx(50, rel=1e-3)
    assert f"before line {lost[0] + 2}" in recording.source.notes[-1]


def late_rows(rng):
    times = np.arange(2000.0)
    times[100::200] += 0.95
    return times


WHOLE = {
    "jitter": lambda rng: np.arange(2000) + rng.uniform(-0.4, 0.4, 2000),
    "jitter that adds up": lambda rng: np.cumsum(rng.normal(1, 0.1, 2000)),
    "late rows": late_rows,
    "rounded times": lambda rng: np.round(np.arange(2000) / 0.7) * 0.7,
    "the ticks of Windows": lambda rng: np.floor(np.arange(2000) / 0.78) * 0.78,
    "ten rows a tick": lambda rng: (np.arange(2000) + 3) // 10 * 10.0,
    "batches": lambda rng: np.arange(2000) // 8 * 8 + np.arange(2000) % 8 * 0.01,
}


@pytest.mark.parametrize("clock", WHOLE)
def test_imperfect_clock_makes_no_gaps(read_text, rng, clock):
    recording = read_text(table(WHOLE[clock](rng) / 100))
    assert recording.values.shape == (1, 2000)
    assert recording.rate_hz == pytest.approx(100, rel=0.01)


UNEVEN = {
    "backwards at line 102": lambda rng: np.r_[0:100, 50:150],
    "backwards at line 3": lambda rng: np.r_[200:0:-1],
    "line 102 repeats": lambda rng: np.r_[0:100, 99:199],
    "stands still": lambda rng: np.r_[[5.0] * 200],
    "irregular": lambda rng: np.cumsum(rng.exponential(size=200)),
    "Time is irregular": lambda rng: np.cumsum(rng.uniform(0.2, 1.8, 200)),
    "rate changes": lambda rng: np.r_[0:120, 120:280:2],
    "the rate changes": lambda rng: np.r_[0:100, 100:225:1.25],
    "jumps": lambda rng: np.r_[0:199, 10**8],
}


@pytest.mark.parametrize("cause", UNEVEN)
def test_uneven_time_is_named_and_rate_settles_it(read_text, refusal, rng, cause):
    text = table(UNEVEN[cause](rng) / 100)
    assert cause in refusal(text)
    recording = read_text(text, rate_hz=100)
    assert (recording.rate_hz, recording.values.shape) == (100, (1, 200))


@pytest.mark.parametrize(
    "form",
    [
        *(
            "%Y-%m-%dT%H:%M:%S",
            "%Y-%m-%d %H:%M:%S.%f",
            "%Y/%m/%d %H:%M:%S",
            "%Y%m%dT%H%M%S",
            "%d.%m.%Y %H:%M:%S",
        ),
        *(
            "%d/%m/%Y %H:%M:%S",
            "%m/%d/%y %I:%M:%S %p",
            "%d-%b-%Y %H:%M:%S",
            "%d %B %Y %H:%M:%S",
            "%b %d %Y %H:%M:%S",
        ),
    ],
)
def test_timestamps(read_text, form):
    recording = read_text(stamped(form))
    assert (recording.rate_hz, recording.start) == (0.5, START)


@pytest.mark.parametrize(
    "text",
    [
        stamped("%Y-%m-%dT%H:%M:%SZ"),
        stamped("%Y-%m-%d %H:%M:%S UTC"),
        stamped("%Y-%m-%dT%H:%M:%S+05:30", START + timedelta(hours=5.5)),
        table(1711360800 + 2 * np.arange(40), "timestamp"),
        table(1711360800000 + 2000 * np.arange(40), "timestamp"),
        table(1711360800 * 10**9 + 2 * 10**9 * np.arange(40), "time_ns"),
    ],
)
def test_start_in_utc(read_text, text):
    recording = read_text(text)
    assert (recording.rate_hz, recording.start) == (0.5, START.replace(tzinfo=timezone.utc))


def test_change_of_daylight_saving_is_no_gap(read_text):
    times = ["2024-03-31T01:58:00+01:00", "2024-03-31T01:59:00+01:00", "2024-03-31T03:00:00+02:00"]
    assert read_text(table(times, "time")).values.shape == (1, 3)


def test_day_and_month_are_not_guessed(read_text):
    text = stamped("%d/%m/%Y %H:%M:%S", datetime(2024, 2, 1))
    recording = read_text(text)
    assert (recording.rate_hz, recording.start) == (0.5, None)
    assert "--time-format" in recording.source.notes[0]
    assert read_text(text, time_format="%d/%m/%Y %H:%M:%S").start == datetime(2024, 2, 1)
    over_midnight = datetime(2024, 2, 1, 23, 59, 30)
    assert read_text(stamped("%d/%m/%Y %H:%M:%S", over_midnight)).start == over_midnight


def test_spreadsheet_days(read_text):
    recording = read_text(table(45376 + 10 / 24 + np.arange(40) / 43200, "time"))
    assert (recording.rate_hz, recording.start) == (pytest.approx(0.5), START)
    assert read_text(table(36000 + np.arange(40) / 100, "time")).rate_hz == 100


def test_whole_numbers_need_a_unit(read_text, refusal):
    assert "100 for milliseconds" in refusal(table(range(0, 400, 10), "time"))
    assert read_text(table(range(0, 400, 10), "time [ms]")).rate_hz == 100
    assert read_text(table([0, 10, 20, 40, 50, 60], "time"), rate_hz=100).values.shape == (1, 7)


def test_skipping_counter_shows_gaps(read_text):
    recording = read_text(table([*range(20), *range(22, 40)], "index"), rate_hz=5)
    assert list(np.flatnonzero(np.isnan(recording.values[0]))) == [20, 21]


def test_temperature_is_not_time(read_text, rng):
    recording = read_text(table(np.round(rng.normal(21, 1, 40), 2), "T"))
    assert (recording.names, recording.kind) == (("T", "x"), None)


def test_unreadable_time_is_named(refusal):
    assert "line 7" in refusal(stamped("%Y-%m-%d %H:%M:%S").replace("10:00:10", "10:61:10"))


def test_packed_time_of_day_has_no_gap_at_the_minute(read_text):
    recording = read_text(stamped("%H%M%S.0", datetime(2024, 1, 1, 10, 59, 30)))
    assert (recording.rate_hz, recording.values.shape) == (0.5, (1, 40))


def test_time_of_day_goes_on_over_midnight(read_text):
    assert read_text(stamped("%H:%M:%S", datetime(2024, 1, 1, 23, 59, 30))).rate_hz == 0.5


@pytest.mark.parametrize("ending", ["", "Z", "-03:30"])
def test_iso_stamps_of_uneven_length(read_text, ending):
    instants = (START + timedelta(seconds=row / 8) for row in range(1500) if row != 700)
    stamps = [f"{one:%Y-%m-%dT%H:%M:%S}" + f"{one:.%f}".rstrip("0").rstrip(".") + ending for one in instants]
    recording = read_text(table(stamps[1:], "time"))
    assert (recording.rate_hz, list(np.flatnonzero(np.isnan(recording.values[0])))) == (8, [699])


@pytest.mark.parametrize(
    ("form", "step_s"),
    [
        ("%Y%m%d%H%M%S", 2),
        ("%Y%m%d%H%M", 600),
        ("%Y%m%d", 86400),
        ("%Y-%m-%d %H:%M:%S CET", 2),
        ("%-m/%-d/%Y %-I:%M:%S %p", 7),
        ("%-m/%-d/%Y %-H:%M:%S", 60),
        ("%d.%m.%Y %H:%M:%S:%f", 0.25),
    ],
)
def test_stamps_across_the_new_year(read_text, form, step_s):
    start = datetime(2025, 1, 1) - timedelta(seconds=20 * step_s)
    recording = read_text(stamped(form, start, step_s))
    assert (recording.values.shape, recording.start) == ((1, 40), start)
    assert recording.rate_hz == pytest.approx(1 / step_s)


@pytest.mark.parametrize("unit", ["1/10 s", "x100 ms", "10^-3 s", "ticks"])
def test_an_unknown_unit_of_time_is_not_taken_as_seconds(read_text, refusal, unit):
    text = table(range(40), f"time ({unit})")
    assert "--rate" in refusal(text)
    assert read_text(text, rate_hz=10).rate_hz == 10
