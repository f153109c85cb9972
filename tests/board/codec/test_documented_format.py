"""A slow reader of lossless integers, written from docs/archive-format.md and sharing no code with ours."""

import io
import zlib

import numpy as np
import pytest


def count(file):
    byte = file.read(1)[0]
    return byte if byte < 128 else byte - 128 + (count(file) << 7)


def unfold(number):
    return -(number + 1) // 2 if number % 2 else number // 2


def token_of(number):
    low_bits = max(number.bit_length() - 3, 0)
    return 4 * low_bits + (number >> low_bits)


def first(token):
    return token if token < 8 else (4 + token % 4) << (token // 4 - 1)


def power(base, exponent):
    result = 2**30
    for bit in reversed(f"{exponent:b}"):
        result, base = result * base >> 30 if bit == "1" else result, base * base >> 30
    return result


class Table:
    def __init__(self, level, shift, tokens):
        ratio = 2**30 - 2**40 // (((8 * (first(level) + first(level + 1)) if level else 1) << shift) + 1024)
        firsts = map(first, range(tokens + 1))
        beyond = [
            (power(ratio, (u + 1) // 2) + power(ratio, u // 2 + 1)) // 2 if u else 2**30 for u in firsts
        ]
        self.counts = [max(beyond[token] - beyond[token + 1], 0) * 24576 >> 30 for token in range(tokens)]
        self.left = 0

    def next_edges(self):
        if not self.left:
            total, tokens = sum(self.counts) + 1, len(self.counts)
            scale = ((65536 - tokens) << 30) // total
            self.edges = [(sum(self.counts[:token]) * scale >> 30) + token for token in range(tokens)] + [
                65536
            ]
            self.counts = [one // 2 for one in self.counts] if total > 2**25 else self.counts
            self.left = min(total // 4096 + 1, 512)
        self.left -= 1
        return self.edges


class RangeDecoder:
    def __init__(self, words):
        self.words, self.width = iter(words), 2**48
        self.low = sum(next(self.words, 0) << place for place in (32, 16, 0))

    def number(self, table):
        edges = table.next_edges()
        self.width >>= 16
        token = sum(edge <= self.low // self.width for edge in edges) - 1
        table.counts[token] += 1024
        self.narrow(edges[token], edges[token + 1] - edges[token])
        number, low_bits = first(token), max(token // 4 - 1, 0)
        while bits := min(low_bits, 16):
            low_bits, self.width = low_bits - bits, self.width >> bits
            number += self.low // self.width << low_bits
            self.narrow(self.low // self.width, 1)
        return number

    def narrow(self, start, size):
        self.low, self.width = self.low - self.width * start, self.width * size
        if self.width < 2**32:
            self.low, self.width = (self.low << 16) + next(self.words, 0), self.width << 16


def plane(file, rows, w, group=lambda row, column: 0):
    if not (tokens := count(file)):
        return np.zeros((rows, w), int)
    if tokens == 125:
        return tabled_plane(file, rows, w, group)
    shift, fitted = divmod(count(file), 2)
    stored = file.read(13) if fitted else (90, 60, 140, 40, 30, 90, 60, 35, 25, 50, 25, 25, 40)
    decoder = RangeDecoder(np.frombuffer(file.read(2 * count(file)), "<u2").tolist())
    places = [[1], [2], [], [4], [3, 5], [w], [w - 1, w + 1], [w - 4, w + 4], [w - 3, w - 2, w + 2], [2 * w]]
    places += [[2 * w - 1, 2 * w + 1], [3 * w, 4 * w, 5 * w, 6 * w], [7 * w]]
    taps = [(back, stored[at] ** 2 >> 4) for at in range(13 if rows > 1 else 5) for back in places[at]]
    values, sizes, tables, recent = [], [], {}, 0
    for index in range(rows * w):
        total = sum(weight * sizes[-back] for back, weight in taps if 0 < back <= index)
        level = token_of((total + ((stored[2] ** 2 >> 4) * recent >> 8) + 63) >> 6)
        key = (group(*divmod(index, w)), level)
        tables[key] = tables.get(key) or Table(level, shift, tokens)
        values.append(unfold(decoder.number(tables[key])))
        sizes.append(min(abs(values[-1]) >> shift, 16383))
        recent = (7 * recent >> 3) + 32 * sizes[-1]
    return np.reshape(values, (rows, w))


LEVELS = [1, 2, 4, 7, 11, 16, 23, 32, 45, 64, 88, 120, 152, 184, 216, 248, 280, 312, 344, 376, 416, 464, 512]
LEVELS += [576, 640, 736, 832, 960, 1152, 1408, 1792]


def tabled_edges(roots):
    slots = roots**2 * (32768 - len(roots)) // (roots**2).sum() + (roots > 0)
    slots[roots.argmax()] += 32768 - slots.sum()
    return [0, *slots.cumsum().tolist()]


def tabled_level(sizes, mean, w, row, column, turn):
    def s(up, aside):
        return sum(sizes.get((row - up, place), 0) for place in {column - aside, column + aside})

    sums = [w[0] * s(1, 0) + w[1] * s(1, 1) + w[2] * s(1, 2) + w[3] * s(7, 0) + (w[4] * mean >> 10)]
    sums += [w[5] * s(0, 1) + w[6] * s(0, 3) + w[7] * (s(0, 1) + s(0, 3)), w[8] * s(0, 2)]
    weights = [1 + w[0] + 2 * w[1] + 2 * w[2] + w[3] + w[4], 2 * w[5] + 2 * w[6] + 4 * w[7], 2 * w[8]]
    parts = [1, turn // 2, turn % 2]
    gain = min(4096 * (weights[0] + sum(weights)) // np.dot(parts, weights), 65535)
    return sum(np.dot(parts, sums) % 65536 * gain >> 16 >= np.array(LEVELS))


def tabled_plane(file, rows, columns, group):
    w, kinds = [byte * byte >> 7 for byte in file.read(9)], count(file)
    empty, used = plane(file, 1, -(-columns // 4))[0], list(map(tuple, np.argwhere(plane(file, 8, 32))))
    tables = dict(zip(used, map(tabled_edges, plane(file, kinds, len(used)).T), strict=True))
    states = [count(file) for _ in range(4)]
    words = iter(np.frombuffer(file.read(4 * count(file)), "<u4").tolist())
    low_bits = int.from_bytes(file.read(4 * count(file)), "little")
    tokens, sizes, means = np.zeros((rows, columns), int), {}, [0] * columns
    for row in range(rows):
        means = [mean + 128 * sizes.get((row - 1, c), 0) - (mean + 7 >> 3) for c, mean in enumerate(means)]
        for turn, c in sorted((2 * (c % 2) + c // 2 % 2, c) for c in range(columns) if not empty[c // 4]):
            edges = tables[group(row, c), tabled_level(sizes, means[c], w, row, c, turn)]
            rest, slot = divmod(states.pop(0), 32768)
            token = sum(edge <= slot for edge in edges) - 1
            state = (edges[token + 1] - edges[token]) * rest + slot - edges[token]
            states.append(state if state >= 2**17 else (state << 32) + next(words))
            tokens[row, c], sizes[row, c] = token, token + 1 >> 1
    assert states == [2**17] * 4
    values = []
    for token in tokens.ravel().tolist():
        low_bits, low = divmod(low_bits, 2 ** max(token // 4 - 1, 0))
        values.append(unfold(first(token) + low))
    return np.reshape(values, (rows, columns))


def prediction(file, scans, samples):
    least, most, bound, shift = unfold(count(file)), unfold(count(file)), count(file), count(file)
    weights, classes = plane(file, count(file), 41), plane(file, scans, -(-samples // 32)).cumsum(axis=0)
    backs = plane(file, 1, scans)[0]
    residuals = plane(file, scans, samples, lambda row, column: classes[row, column // 32])
    values, mean = np.zeros((scans + 1, samples + 20), int), np.zeros(samples + 20, int)  # row -1 stays 0
    for s in range(scans):
        helpers = np.array([values[s - 1], values[s - backs[s] if backs[s] else -1], mean])
        for t in range(samples):
            seen = np.concatenate([values[s, t : t + 16], helpers[:, t + 12 : t + 20].ravel(), [1]])
            total = int(weights[classes[s, t // 32]] @ seen) + 2 ** (shift - 1)
            change = (1 if total >> (shift - 1) & 1 else -1) * residuals[s, t] * (2 * bound + 1)
            values[s, t + 16] = min(max(min(max(total >> shift, least), most) + change, least), most)
        mean += (16 * values[s] - mean) >> sum(s >= start for start in (1, 3, 6))
    return values[:scans, 16:-4]


@pytest.mark.parametrize(("name", "version"), [("lossless_classes", b"\1"), ("lossless_tabled", b"\2")])
def test_the_documented_reader_decodes_an_archive(old_archives, name, version):
    (path,) = (one for one in old_archives if one.stem == name)
    data = path.read_bytes()
    end = 7 + data[6]
    assert data[:6] == b"\x89SGZ" + version + b"\0"
    assert data[end : end + 4] == zlib.crc32(data[:end]).to_bytes(4, "little")
    head, payload = io.BytesIO(data[7:end]), io.BytesIO(data[end + 4 : -4])
    size, kind, flags, rank, scans, samples, *place = (count(head) for _ in range(9))
    assert (size, kind, flags, rank, place) == (len(data) - end - 8, 2, 0, 2, [1, 0, scans])
    promise, gaps, sections, _, width, section_kind = (count(payload) for _ in range(6))
    assert (promise, gaps, sections, width, section_kind) == (0, 0, 1, samples, 0)
    least = int.from_bytes(payload.read(2), "little", signed=True)
    factor, low_bits, middle = (count(payload) for _ in range(3))
    decoded = (prediction(payload, scans, samples) + middle << low_bits) * factor + least
    expected = np.load(path.with_name("expected.npz"))[f"{name}.original"]
    np.testing.assert_array_equal(decoded, expected)
