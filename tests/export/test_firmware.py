"""The C headers, compiled and run beside Python."""

import ctypes
import itertools
import re
import shutil
import subprocess
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from doubles.daemon import packets, write_config

import sigedge
from sigedge.board.devices.binary import BinaryFormat, BinaryParser, ValueType
from sigedge.board.devices.checksums import CHECKSUMS
from sigedge.board.loading import find_bundle
from sigedge.export.c_header import write_c_header

STRICT = "-std=c99 -Wall -Wextra -Wconversion -pedantic -Werror -O1 -fkeep-inline-functions"
CROSS = {"arm-none-eabi-gcc": "-mcpu=cortex-m4 -mthumb -ffreestanding", "avr-gcc": "-mmcu=atmega328p"}
MARKS = (None, "uint8", "uint16", "uint32", "uint64")
DOCUMENTATION = (Path(__file__).parents[2] / "docs" / "firmware.md").read_text()


def compile_with(compiler, *arguments):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    subprocess.run([compiler, *" ".join(arguments).split()], check=True)


def library(header):
    """The header's functions, to call from here."""
    Path("unit.c").write_text(re.sub("^static inline ", "", Path(header).read_text(), flags=re.M))
    compile_with(
        "cc",
        STRICT,
        "-shared -fPIC -fsanitize=undefined -fsanitize-undefined-trap-on-error unit.c -o unit.so",
    )
    return ctypes.CDLL(str(Path("unit.so").resolve()))


def address(array):
    return array.ctypes.data_as(ctypes.c_void_p)


def formats(dtype):
    for number, (order, checksum) in enumerate(itertools.product(("little", "big"), (None, *CHECKSUMS))):
        keys = {
            "dtype": dtype,
            "byte_order": order,
            "checksum": checksum,
            "sync": "A55A01"[: 2 * (number % 4)],
        }
        keys |= {"counter": MARKS[number % 5], "timestamp": MARKS[number // 2 % 5], "frames": 1 + number % 3}
        keys |= {"skip_before": number % 2, "skip_after": number % 3, "checksum_covers_sync": number % 3 > 0}
        yield {key: value for key, value in keys.items() if value is not None}


def write_header(cli, layouts, names=None):
    names = names or [f"p{number}" for number in range(len(layouts))]
    pipelines = [
        {"name": name, "source": {"type": "stdin", "channels": 3, "binary": one}}
        for name, one in zip(names, layouts, strict=True)
    ]
    cli("firmware", write_config(Path(), *pipelines), "-o", "probe.h")


def packed(compiled, name, size_bytes, counter, timestamp, values):
    packet = np.full(size_bytes + 1, 0xEE, np.uint8)
    compiled[f"{name}_pack"](
        address(packet), ctypes.c_uint64(counter), ctypes.c_uint64(timestamp), address(values)
    )
    assert packet[-1] == 0xEE
    return packet[:-1].tobytes()


@pytest.mark.parametrize("dtype", get_args(ValueType))
def test_the_daemon_reads_what_the_firmware_packs(cli, rng, dtype):
    write_header(cli, layouts := list(formats(dtype)))
    compiled, text = library("probe.h"), Path("probe.h").read_text()
    for number, keys in enumerate(layouts):
        parser, counter, timestamp = (
            BinaryParser(BinaryFormat(**keys), 3),
            0x8877665544332211,
            0x0102030405060708,
        )
        bits, shape = int(re.sub(r"\D", "", dtype)), (keys["frames"], 3)
        low = 0 if dtype[0] == "u" else -(2 ** (bits - 1))
        values = rng.normal(0, 1e5, shape) if dtype[0] == "f" else rng.integers(low, low + 2**bits, shape)
        size_bytes = int(re.search(rf"define P{number}_PACKET_BYTES (\d+)", text)[1])
        packet = packed(
            compiled, f"p{number}", size_bytes, counter, timestamp, values := values.astype(parser.dtype)
        )
        (frames,) = parser.feed_whole([packet])
        np.testing.assert_array_equal(frames.values, values)
        if "counter" in keys:
            assert frames.marks.tolist() == [counter % 2 ** int(keys["counter"][4:])]
        if "timestamp" in keys:
            assert frames.stamps_s == pytest.approx(timestamp % 2 ** int(keys["timestamp"][4:]) * 1e-6)


def test_a_packet_equals_one_that_struct_and_zlib_made_whatever_the_name(cli):
    layout = {"sync": "A55A", "counter": "uint16", "dtype": "float32", "checksum": "crc32"}
    write_header(cli, [layout], ["3-axis.µ"])
    values = np.float32([[1.5, -2, np.inf]])
    assert [packed(library("probe.h"), "pipeline_3_axis", 20, 70_000, 0, values)] == packets(values, 70_000)


@pytest.mark.parametrize(
    ("pipelines", "message"),
    [
        ([{"source": {"type": "stdin", "channels": 1}}], "binary = "),
        (
            [
                {"name": name, "source": {"type": "stdin", "channels": 1, "binary": {"dtype": "int8"}}}
                for name in ("a-b", "a.b")
            ],
            "both called a_b",
        ),
    ],
)
def test_what_has_no_header_is_refused(cli, tmp_path, pipelines, message):
    assert message in cli("firmware", write_config(tmp_path, *pipelines), "-o", "probe.h", fails=True)
    assert not Path("probe.h").exists()


@pytest.mark.parametrize("points", [64, 2048])
def test_the_filter_gives_what_the_model_gives(cli, rng, points):
    write_c_header(find_bundle("spectrum-lms").updated(name='my */ "taps"'), "taps.h")
    compiled, model = library("taps.h"), sigedge.load("spectrum-lms")
    counts = rng.integers(-(2**23), 2**23, points, np.int32) // np.where(np.arange(points) < 40, 1, 999)
    counts, taps = counts.astype(np.int32), np.array(model.manifest.settings["taps"])
    half, found = len(taps) // 2, np.empty(points, np.float32)
    compiled.sigedge_my_taps__apply(address(floats := counts.astype(np.float32)), address(found), points)
    np.testing.assert_allclose(found, model.denoise(floats), atol=1e-6 * 2**23)

    before, after = (
        np.polyval(np.polyfit(range(half + 1), end[: half + 1], 1), range(-half, 0))
        for end in (counts, counts[::-1])
    )
    exact = np.correlate(np.r_[before, counts, after[::-1]], taps, "valid")
    compiled.sigedge_my_taps__apply_fixed(address(counts), address(fixed := np.empty_like(counts)), points)
    assert np.abs(fixed - exact).max() <= 1
    np.testing.assert_allclose(found, exact, atol=1e-6 * 2**23)


@pytest.mark.parametrize("compiler", CROSS)
def test_both_headers_compile_for_a_microcontroller(cli, compiler):
    dtypes = [one for one in get_args(ValueType) if (one, compiler) != ("float64", "avr-gcc")]
    write_header(cli, [one for at, dtype in enumerate(dtypes) for one in list(formats(dtype))[at % 3 :: 3]])
    write_c_header(find_bundle("spectrum-lms"), "taps.h")
    Path("unit.c").write_text('#include "probe.h"\n#include "taps.h"\n' * 2)
    compile_with(compiler, STRICT, CROSS[compiler], "-c unit.c")


def test_the_documented_sketch_compiles_for_an_arduino_uno(cli):
    arduino = Path("/usr/share/arduino/hardware/arduino/avr")
    if not arduino.is_dir():
        pytest.skip("arduino-core-avr is not installed")
    config, sketch = re.findall(r"```(?:toml|cpp)\n(.*?)```", DOCUMENTATION, re.S)
    Path("daemon.toml").write_text(config)
    Path("sketch.cpp").write_text("#include <Arduino.h>\n" + sketch)
    cli("firmware", "daemon.toml", "-o", "probe.h")
    includes = f"-I {arduino}/cores/arduino -I {arduino}/variants/standard"
    flags = "-std=gnu++11 -Os -Wall -Wextra -Werror -DF_CPU=16000000L -DDECIMAL_DIG=17"
    compile_with("avr-g++", flags, CROSS["avr-gcc"], includes, "-c sketch.cpp")
