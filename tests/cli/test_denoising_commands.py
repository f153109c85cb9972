import json
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import signal

import sigedge
from sigedge.core.metrics.accuracy import snr_db


def files():
    return sorted(path.name for path in Path().iterdir())


def test_a_survey_is_denoised_and_plotted(cli):
    cli("simulate", "magnetic", "-o", "in.csv", "--clean", "true.npz", "--samples", 5000, "--mains-hz", 50)
    output = cli(
        "denoise", "in.csv", "-o", "out.csv", "--mains-hz", 50, "--delay-samples", 512, "--plot", "p.png"
    )
    result, truth = sigedge.read("out.csv"), sigedge.read("true.npz")
    assert (result.names, result.units, result.rate_hz) == (truth.names, truth.units, pytest.approx(1000))
    assert snr_db(truth.values, result.values) > 15
    assert "512 samples costs about" in output
    assert len(Image.open("p.png").getcolors(1 << 20)) > 100


def test_a_run_says_what_it_did_and_marks_the_spikes(cli, rng):
    quiet = 10 * np.sin(np.arange(6000) / 300) + rng.uniform(-1, 1, 6000)
    quiet[1234] += 50
    walk = rng.normal(size=6000).cumsum()
    sigedge.write(
        "in.csv", sigedge.Recording(np.array([quiet, walk]), 100, names=("Bx", "By"), units=("nT",) * 2)
    )
    output = cli("denoise", "in.csv", "-o", "out.csv", "--despike", "--report", "r.json", "--plot", "p.png")
    assert re.search(r"Bx +0\.5\d+ nT", output)
    assert all(text in output for text in ("50 Hz", "By: Nothing to remove", "(0, 1234)"))
    report = json.loads(Path("r.json").read_text())["in.csv"]
    assert [one for one in report["spikes"] if one[0] == 0] == [[0, 1234]]
    assert report["rows"][1]["noise_rms"] is None
    assert "End it in .json" in cli("denoise", "in.csv", "-o", "o.csv", "--report", "o.csv", fails=True)


def test_the_noise_is_stated_or_measured_and_a_band_is_kept(cli, rng):
    quiet, noise = signal.lfilter(*signal.butter(2, 0.3), rng.normal(size=(2, 2, 9000)))
    for name, values in (("quiet", quiet), ("in", noise)):
        sigedge.write(f"{name}.csv", sigedge.Recording(values, 100))

    def left(*flags):
        cli("denoise", "in.csv", "-o", "out.csv", *flags)
        return sigedge.read("out.csv").values.std(axis=1) / noise.std(axis=1)

    cli("calibrate", "coil", "--gain", 2, "-o", "coil.json")
    assert "Noise, RMS" in cli("calibrate", "noise", "quiet.csv", "--with", "coil.json", "-o", "c.json")
    assert left() == pytest.approx([1, 1])
    assert left("--calibration", "c.json").max() < 0.1
    assert left("--calibration", "c.json", "--keep-hz", "0:50") == pytest.approx([0.5, 0.5], abs=1e-3)
    assert left("--noise-rms", "1,0.001") == pytest.approx([0, 1], abs=0.2)
    assert "in the form LOW:HIGH" in cli("denoise", "in.csv", "-o", "o.csv", "--keep-hz", "0-2", fails=True)


def test_onnx_runtime_stores_no_telemetry(tmp_path):
    home = {name: str(tmp_path) for name in ("HOME", "XDG_CACHE_HOME", "TMPDIR")}
    script = "import numpy, sigedge; sigedge.load('magnetic').denoise(numpy.random.normal(size=3000))"
    subprocess.run([sys.executable, "-c", script], env=home, cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []


def test_spectra_get_the_spectrum_model_and_a_calibration(cli, rng):
    axis = np.linspace(300, 700, 256)
    absorbance = np.exp(-(((axis - 450) / 20) ** 2))
    for name, light in (("dark", 0), ("blank", 1), ("sample", 10**-absorbance)):
        counts = 900 + 30_000 * light + 20 * rng.normal(size=(8, 256))
        counts[:, 7] = 900
        sigedge.write(f"{name}.csv", sigedge.Recording(counts, axis=axis, axis_unit="nm"))
    cli("calibrate", "spectrometer", "--dark", "dark.csv", "--reference", "blank.csv", "-o", "c.json")
    output = cli("denoise", "sample.csv", "--calibration", "c.json", "-o", "out.npz", "--plot", "p.svg")
    result = sigedge.read("out.npz")
    assert "by spectrum" in output
    assert "no value for 8 samples" in output
    assert set(result.units) == {"AU"}
    assert np.nanmax(np.abs(result.values - absorbance)) < 0.01
    assert "absorbance" in cli("info", "c.json")


def test_a_coil_is_calibrated_from_a_table_as_people_save_it(cli):
    Path("coil.csv").write_text(
        "Frequency (Hz);Gain (dB);Phase (deg)\n0,1;-20;0\n10;-20;0\n100;-20;0\n900;-20;0\n"
    )
    tone = np.sin(np.arange(6000) / 5)
    np.save("volts.npy", tone)
    cli("calibrate", "coil", "--response", "coil.csv", "-o", "c.json")
    cli("denoise", "volts.npy", "--rate", 1000, "--calibration", "c.json", "-o", "field.npy")
    np.testing.assert_allclose(np.load("field.npy")[2000:4000], 10 * tone[2000:4000], atol=0.01)


def test_a_large_file_is_never_held_in_memory(cli, rng):
    values = np.zeros((1, 10_000_000), dtype=np.int16)
    values[0, :5000] = rng.integers(100, size=5000)
    np.save("large.npy", values)
    expected = sigedge.load("magnetic").denoise(values[:, :20_000])
    tracemalloc.start()
    output = cli("denoise", "large.npy", "-o", "out.npy", "--threads", 1)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 8 * values.size
    assert "%" in output
    np.testing.assert_allclose(np.load("out.npy", mmap_mode="r")[:, :10_000], expected[:, :10_000], atol=1e-3)


@pytest.mark.parametrize(
    ("values", "arguments", "cause"),
    [
        (np.empty(0), (), "in.npy"),
        (np.r_[np.ones(99), np.inf], (), "inf"),
        (np.ones((2, 3, 50)), (), "in.npy"),
        (np.ones(99), ("--model", "absent"), "no model absent"),
        (np.ones(99), ("--model", "in.npy"), "not a sigedge bundle"),
        (np.ones(99), ("--mains-hz", 50), "--rate"),
        (np.ones(99), ("--plot", "plot.doc"), ".png"),
        (np.ones(99), ("-o", "in.npy"), "never overwritten"),
    ],
)
def test_a_refused_job_writes_nothing(cli, values, arguments, cause):
    np.save("in.npy", values)
    assert cause in cli("denoise", "in.npy", "-o", "out.npy", *arguments, fails=True)
    assert files() == ["in.npy"]


def test_training_files_need_a_role(cli):
    output = cli("train", "unet", "a.csv", "-o", "m.sigedge", fails=True)
    assert "--clean, --noisy" in output
    assert not files()


def test_several_files_follow_one_role(cli):
    for seed in (0, 1):
        cli(
            "simulate",
            "spectrum",
            "-o",
            f"n{seed}.npz",
            "--clean",
            f"c{seed}.npz",
            "--points",
            200,
            "--seed",
            seed,
        )
    cli(
        "train",
        "lms",
        "--noisy",
        "n0.npz",
        "n1.npz",
        "--clean",
        "c0.npz",
        "c1.npz",
        "--steps",
        30,
        "-o",
        "m.sigedge",
        "--header",
        "m.h",
    )
    assert sigedge.load("m.sigedge").manifest.training["recordings"] == 4
    assert "200 points from 200 to 900" in cli("info", "m.sigedge")
    assert files() == ["c0.npz", "c1.npz", "m.h", "m.sigedge", "n0.npz", "n1.npz"]


def test_the_demo_runs_the_whole_path(cli, brief_scoring):
    cli("demo", "--minutes", 0.05)
    report = json.loads(Path("demo-output/report.json").read_text())
    assert [model["name"] for model in report["models"]] == ["demo", "magnetic"]
    assert sigedge.read("demo-output/denoised.csv").values.shape == (3, 20_000)
    assert sigedge.load("demo-output/deployment").manifest.contract.rate_hz == 1000


def test_help_imports_nothing_heavy():
    script = "import sys, sigedge.cli.main; print(*{'numpy', 'pydantic'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()


def test_a_daemons_folder_is_calibrated_from_its_raw_input(cli, rng):
    np.save("scans.npy", rng.normal(size=(20, 256)))
    Path("daemon.toml").write_text(
        '[monitor]\nenabled = false\n[[pipeline]]\nname = "s"\nmodel = "spectrum-lms"\n'
        'source = { type = "file", path = "scans.npy", paced = false }\n'
        'sinks = [{ type = "file", directory = "out" }]\n'
    )
    subprocess.run([sys.executable, "-m", "sigedge.cli", "serve", "daemon.toml"], check=True, timeout=120)
    cli("calibrate", "spectrometer", "--repeats", "out", "-o", "c.json")
    noise = json.loads(Path("c.json").read_text())["spectrometer"]["noise"]
    assert np.mean(noise) == pytest.approx(1, abs=0.1)
