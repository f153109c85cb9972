"""`firmware`: a C header that packs frames as a daemon's sources read them."""

import re
from pathlib import Path

import numpy as np

from sigedge.board.daemon.config import PipelineConfig, read_config
from sigedge.board.devices.binary import BinaryFormat, BinaryParser
from sigedge.board.devices.checksums import CHECKSUMS, ChecksumName
from sigedge.core.errors import SigedgeError, blaming
from sigedge.core.storage import PathLike, refuse_overwriting, whole_file

_FLOAT_TYPES = {"float32": "float", "float64": "double"}
_SHIFT_LEFT = "(check & 0x8000u) ? (check << 1) ^ 0x1021u : check << 1"
# The starting value, how a byte enters, and what each of its bits does then.
_CHECKSUM_CODE: dict[ChecksumName, tuple[str, str, str]] = {
    "sum8": ("0", "+= packet[n]", ""),
    "sum16": ("0", "+= packet[n]", ""),
    "xor8": ("0", "^= packet[n]", ""),
    "crc16-ccitt": ("0xFFFFu", "^= (uint32_t)packet[n] << 8", _SHIFT_LEFT),
    "crc16-xmodem": ("0", "^= (uint32_t)packet[n] << 8", _SHIFT_LEFT),
    "crc16-modbus": ("0xFFFFu", "^= packet[n]", "(check & 1u) ? (check >> 1) ^ 0xA001u : check >> 1"),
    "crc32": ("0xFFFFFFFFu", "^= packet[n]", "(check & 1u) ? (check >> 1) ^ 0xEDB88320u : check >> 1"),
}


def write_firmware(config: PathLike, output: PathLike) -> list[str]:
    """Write the header for each pipeline whose source has a `binary` format, and return their C names."""
    refuse_overwriting(output, [config])
    pipelines = read_config(Path(config), is_served=False).pipelines
    sections: dict[str, str] = {}
    for pipeline in (one for one in pipelines if getattr(one.source, "binary", None)):
        name = re.sub(r"[^a-z0-9]+", "_", pipeline.settings.name.lower()).strip("_")
        name = name if name[:1].isalpha() else f"pipeline_{name}"
        if name in sections:
            raise SigedgeError(f"Two pipelines of {config} are both called {name} in C. Rename one.")
        with blaming(f"{config}: {pipeline.key}.source"):
            sections[name] = _section(name, pipeline)
    if not sections:
        raise SigedgeError(
            f"No source of {config} reads packets. Give it a format, such as: "
            'binary = { sync = "A55A", counter = "uint16", dtype = "int16", checksum = "crc16-ccitt" }'
        )
    head = (
        "/* Written by `sigedge firmware`. It needs C99, and allocates nothing. */\n#include <stdint.h>\n\n"
    )
    with whole_file(output) as scratch:
        scratch.write_text(head + "\n".join(sections.values()), encoding="ascii")
    return list(sections)


def _section(name: str, pipeline: PipelineConfig) -> str:
    source = vars(pipeline.source)
    layout: BinaryFormat = source["binary"]
    parser, upper = BinaryParser(layout, source["channels"]), name.upper()
    value_type = _FLOAT_TYPES.get(layout.dtype, f"{parser.dtype.name}_t")
    constants = {
        "PACKET_BYTES": parser.packet_bytes,
        "CHANNELS": source["channels"],
        "FRAMES": layout.frames,
        "COUNTER_STEP": layout.counter_step,
    }
    byte = "n" if layout.byte_order == "little" else "bytes - 1u - n"
    lines = [
        f"#ifndef {upper}_PACKET_BYTES",
        *(f"#define {upper}_{key} {value}" for key, value in constants.items()),
        "",
        *_size_check(name, layout),
        f"static inline uint8_t *{name}_put(uint8_t *at, uint64_t value, unsigned bytes)",
        "{",
        "    for (unsigned n = 0; n < bytes; n++, value >>= 8) {",
        f"        at[{byte}] = (uint8_t)value;",
        "    }",
        "    return at + bytes;",
        "}",
        "",
        f"/* Fills {upper}_PACKET_BYTES bytes from {upper}_FRAMES frames of {upper}_CHANNELS values each.",
        f" * Raise the counter by {upper}_COUNTER_STEP for each packet, also for one that cannot be sent.",
        f" * The timestamp is that of the first frame, in units of {layout.time_unit_s:g} s. */",
        f"static inline void {name}_pack(uint8_t *packet, uint64_t counter, uint64_t timestamp,",
        f"    const {value_type} *values)",
        "{",
        *(f"    {line}" for line in _statements(name, layout, layout.frames * source["channels"])),
        "}",
        "#endif",
    ]
    return "\n".join([*lines, ""])


def _size_check(name: str, layout: BinaryFormat) -> list[str]:
    if layout.dtype != "float64":
        return []
    return [
        "/* This fails where a double has 32 bits, as on an AVR. Use the dtype float32 there. */",
        f"typedef char {name}_needs_a_double_of_64_bits[sizeof(double) == 8 ? 1 : -1];",
        "",
    ]


def _statements(name: str, layout: BinaryFormat, values: int) -> list[str]:
    def put(value: str, size_bytes: int) -> str:
        return f"at = {name}_put(at, {value}, {size_bytes});"

    def repeated(count: int, *body: str) -> list[str]:
        return [f"for (uint32_t n = 0; n < {count}u; n++) {{", *(f"    {one}" for one in body), "}"] * (
            count > 0
        )

    sync, value_bytes = bytes.fromhex(layout.sync), int(re.sub(r"\D", "", layout.dtype)) // 8
    lines = ["uint8_t *at = packet;", *(f"*at++ = 0x{one:02X};" for one in sync)]
    for mark, kind in (("counter", layout.counter), ("timestamp", layout.timestamp)):
        lines.append(put(mark, np.dtype(kind).itemsize) if kind else f"(void){mark};")
    lines += repeated(layout.skip_before, "*at++ = 0;")
    if float_type := _FLOAT_TYPES.get(layout.dtype):
        as_bits = f"union {{ {float_type} value; uint{8 * value_bytes}_t bits; }} one;"
        lines += repeated(values, as_bits, "one.value = values[n];", put("one.bits", value_bytes))
    else:
        lines += repeated(values, put("(uint64_t)values[n]", value_bytes))
    lines += repeated(layout.skip_after, "*at++ = 0;")
    if not layout.checksum:
        return lines
    start, enter, each_bit = _CHECKSUM_CODE[layout.checksum]
    size_bytes, first = CHECKSUMS[layout.checksum].size_bytes, 0 if layout.checksum_covers_sync else len(sync)
    bits = ["    for (unsigned bit = 0; bit < 8u; bit++) {", f"        check = {each_bit};", "    }"]
    return [
        *lines,
        f"uint32_t check = {start};",
        f"for (uint32_t n = {first}; packet + n < at; n++) {{",
        f"    check {enter};",
        *(bits if each_bit else ()),
        "}",
        f"{name}_put(at, {'~check' if layout.checksum == 'crc32' else 'check'}, {size_bytes});",
    ]
