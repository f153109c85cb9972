"""Lossless coding of any integer or float type, through the integer predictor."""

import numpy as np

from sigedge.board.codec.entropy.neighbours import Layout
from sigedge.board.codec.entropy.planes import get_plane, put_plane
from sigedge.board.codec.prediction.fit import Fit
from sigedge.board.codec.prediction.predictor import LIMIT, get_predicted
from sigedge.board.codec.primitives.wire import Reader, Writer, require
from sigedge.core.arrays import Array

_MAX_CODES = 1 << 24
_LOOKED_AT = 8192


def put_exact(out: Writer, values: Array) -> None:
    """Store finite [scans, samples] in native byte order. Only the sign of a zero may be lost."""
    if values.dtype.kind != "f":
        _put_integers(out, values)
    elif not _put_scaled_codes(out, values):
        out.count(0)
        _put_floats(out, values)


def get_exact(source: Reader, scans: int, samples: int, dtype: np.dtype) -> Array:
    if dtype.kind != "f":
        return _get_integers(source, scans, samples, dtype)
    if code_count := source.count(_MAX_CODES + 1):
        return _get_scaled_codes(source, scans, samples, dtype, code_count)
    return _get_floats(source, scans, samples, dtype)


def typical_value(values: Array) -> np.generic:
    """One of the values, near their median."""
    sample = np.sort(_some(values, 1023))
    return sample[len(sample) // 2]


def code_step(values: Array) -> float:
    """The spacing of the converter's codes, if the values look like codes times a gain; else 0."""
    if values.dtype.kind != "f":
        seen = _some(values, 64)
        return float(np.gcd.reduce(_unsigned(seen - seen.min())))
    with np.errstate(all="ignore"):
        seen = np.sort(_some(values, _LOOKED_AT)).astype(np.float64)
        gaps = np.diff(seen)
        gaps = gaps[gaps > 0]
        if not len(gaps):
            return 0.0
        steps = gaps / gaps[gaps <= 1.5 * gaps.min()].mean()
        regular = np.abs(steps - np.rint(steps)).max() < 0.2 and steps.sum() <= _MAX_CODES
        return float(gaps.sum() / np.rint(steps).sum()) if regular else 0.0


def _some(values: Array, count: int) -> Array:
    return values.reshape(-1)[:: values.size // count | 1]


def _unsigned(values: Array) -> Array:
    return values.view(f"u{values.dtype.itemsize}")


def _put_integers(out: Writer, values: Array) -> None:
    least = values.min()
    codes = _unsigned(values - least)
    kind = codes.dtype.type
    factor = max(np.gcd.reduce(_some(codes, 64)), kind(1))  # 12 bits are often stored at the top of 16
    if factor > 1:
        factor = np.gcd.reduce(codes, axis=None) if (codes % factor).any() else factor
        codes //= factor
    low_bits = max(int(codes.max()).bit_length() - LIMIT.bit_length() + 1, 0)
    high = (codes >> kind(low_bits) if low_bits else codes).astype(np.int32, order="C")
    middle = int(typical_value(high))
    out.array(least, values.dtype)
    out.count(int(factor), low_bits, middle)
    high -= middle
    Fit(high, 0).encode(0).put(out)
    if low_bits:
        _put_bits(out, codes & kind((1 << low_bits) - 1))


def _get_integers(source: Reader, scans: int, samples: int, dtype: np.dtype) -> Array:
    least = _unsigned(source.array(1, dtype))
    kind, width = least.dtype.type, 8 * dtype.itemsize
    factor, low_bits, middle = source.count(2**width - 1, 1), source.count(width - 1), source.count(LIMIT)
    codes = (get_predicted(source, scans, samples) + middle).astype(kind)
    if low_bits:
        codes = codes << kind(low_bits) | _get_bits(source, codes.shape, least.dtype)
    return (codes * kind(factor) + least).view(dtype)


def _put_scaled_codes(out: Writer, values: Array) -> bool:
    """Floats that are a converter's codes times a gain cost only the codes, and a table of what they mean."""
    step, ends = code_step(values), np.array([values.min(), values.max()])
    span = float(ends[1]) - float(ends[0])
    if not span / _MAX_CODES < step <= 2 * span:
        return False
    last = max(round(span / step), 1)
    codes = np.rint((values.astype(np.float64) - float(ends[0])) / span * last).astype(np.int32)
    table = np.empty(last + 1, values.dtype)
    table[codes] = values
    if not np.array_equal(table[codes], values):
        return False
    out.count(last + 1)
    out.array(ends, values.dtype)
    _put_integers(out, codes)
    used, spaced = _evenly_spaced(ends, codes, last)
    _put_bits(out, (_unsigned(table[used]) ^ _unsigned(spaced))[None])
    return True


def _get_scaled_codes(source: Reader, scans: int, samples: int, dtype: np.dtype, code_count: int) -> Array:
    ends, codes = source.finite(2, dtype), _get_integers(source, scans, samples, np.dtype(np.int32))
    require(codes.min() >= 0 and codes.max() < code_count > 1, "a code lies outside its table")
    used, spaced = _evenly_spaced(ends, codes, code_count - 1)
    table = np.empty(code_count, dtype)
    table[used] = (_unsigned(spaced) ^ _get_bits(source, (1, len(used)), _unsigned(spaced).dtype)[0]).view(
        dtype
    )
    return table[codes]


def _evenly_spaced(ends: Array, codes: Array, last: int) -> tuple[Array, Array]:
    """The codes in use, and their values by single IEEE operations, which are the same on every machine."""
    present = np.zeros(last + 1, bool)
    present[codes] = True
    used, (least, most) = np.flatnonzero(present), ends.tolist()
    return used, (used * ((most - least) / last) + least).astype(ends.dtype)


def _put_floats(out: Writer, values: Array) -> None:
    """The leading bits are predicted as a fixed-point number. The bits that it misses follow."""
    exponent = int(np.frexp(np.abs(values).max())[1]) - min(np.finfo(values.dtype).nmant + 1, 24)
    leading = np.ldexp(values.astype(np.float64), -exponent).astype(np.int32, order="C")
    out.signed(exponent)
    Fit(leading, 0).encode(0).put(out)
    rough, groups = _fixed_point(leading, exponent, values.dtype)
    _put_bits(out, _unsigned(values) ^ rough, groups)


def _get_floats(source: Reader, scans: int, samples: int, dtype: np.dtype) -> Array:
    exponent = source.signed(1100)
    rough, groups = _fixed_point(get_predicted(source, scans, samples), exponent, dtype)
    return (rough ^ _get_bits(source, rough.shape, rough.dtype, groups)).view(dtype)


def _fixed_point(leading: Array, exponent: int, dtype: np.dtype) -> tuple[Array, Array]:
    """Its bits as `dtype`, and groups by its length, which tells how many bits it misses."""
    wide = leading.astype(np.float64)
    groups = np.clip((25 - np.frexp(wide)[1]) // 2, 0, 7).astype(np.uint8)
    return _unsigned(np.ldexp(wide, exponent).astype(dtype)), groups


def _put_bits(out: Writer, bits: Array, groups: Array | None = None) -> None:
    """Unsigned integers, less the low bits that none of them has, 32 bits to a plane."""
    any_bits = int(np.bitwise_or.reduce(bits, axis=None))
    unused = max((any_bits & -any_bits).bit_length() - 1, 0)
    planes = -(-(any_bits >> unused).bit_length() // 32)
    out.count(unused, planes)
    for plane in range(planes):
        part = (bits >> bits.dtype.type(unused + 32 * plane)).astype(np.uint32)
        # The coder folds signs into the lowest bit. Unfolded here, it codes these very bits.
        put_plane(out, (part >> 1).view(np.int32) ^ -(part & 1).view(np.int32), groups=groups)


def _get_bits(source: Reader, shape: tuple[int, ...], dtype: np.dtype, groups: Array | None = None) -> Array:
    unused, bits = source.count(63), np.zeros(shape, np.uint64)
    for plane in range(source.count(2)):
        part = get_plane(source, Layout(*shape), groups)
        bits |= (part << 1 ^ part >> 31).view(np.uint32).astype(np.uint64) << np.uint64(32 * plane)
    return (bits << np.uint64(unused)).astype(dtype)
