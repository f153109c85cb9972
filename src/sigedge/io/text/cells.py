"""Splitting lines into cells, and telling what a cell holds."""

import csv
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from sigedge.core.errors import SigedgeError
from sigedge.io.table import labels
from sigedge.io.table.stamps import STAMP

NUMBER, STAMPED, EMPTY, TEXT = "N", "S", "-", "T"
WHITESPACE = " "
COMMA_AND_SPACE = ", "  # between numbers that have decimal commas

_GAP_WORDS = (
    *("", "-", "--", "---", "----", "?", "*", "NaN", "-NaN", "+NaN", "-nan(ind)", "1.#QNAN", "-1.#IND"),
    *("NA", "N/A", "null", "None", "#N/A", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"),
)
MISSING = frozenset(spelling for word in _GAP_WORDS for spelling in (word, word.lower(), word.upper()))
_OVERFLOW = re.compile(
    r"[-+]?(inf|infinity|∞|1\.#inf0*|ovf|over|overflow|overload|\*{3,}|#{3,})", re.IGNORECASE
)
_NUMBER = re.compile(
    r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eEdD][-+]?\d+)?|[-+]?\d{1,3}([., '\u2019]\d{3})+([.,]\d+)?"
)
_WITH_UNIT = re.compile(r"([-+]?[\d.,]*\d(?:[eE][-+]?\d+)?) ?([^\d\s.,:+-]\S{0,7})")
_ACCOUNTANTS_NEGATIVE = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")
_COULD_BE_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    ".": re.compile(r"[-+]?\d{1,3}([, '\u2019]\d{3})+(\.\d+)?"),
    ",": re.compile(r"[-+]?\d{1,3}([. '\u2019]\d{3})+(,\d+)?"),
}
_DECIMAL_COMMA_PAIRS = re.compile(r"\s*-?\d+,\d+(, +-?\d+,\d+)+,?\s*")
_AS_ONES = str.maketrans("023456789", "1" * 9)
_LINES_SAMPLED = 120
_CHARACTERS_SAMPLED = 30_000
_LONGEST_NUMBER = 64


def split(line: str, delimiter: str) -> list[str]:
    if '"' in line and delimiter != COMMA_AND_SPACE:
        line = line.strip().replace("\t", " ") if delimiter == WHITESPACE else line
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split(None if delimiter == WHITESPACE else delimiter)
    return [cell.strip() for cell in cells]


def plain(cell: str) -> str:
    """With the ordinary forms of full-width digits, no-break spaces and the typographic minus."""
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\u2212", "-")


def type_of(cell: str) -> str:
    if cell in MISSING:
        return EMPTY
    if len(cell) > _LONGEST_NUMBER:
        return TEXT
    cell = plain(cell)
    if _NUMBER.fullmatch(cell):
        return NUMBER
    if STAMP.fullmatch(cell):
        return STAMPED
    if _OVERFLOW.fullmatch(cell) or unit_in(cell) or _ACCOUNTANTS_NEGATIVE.fullmatch(cell):
        return NUMBER
    return TEXT


def unit_in(cell: str) -> str:
    """The unit that is typed after a number, or nothing."""
    match = _WITH_UNIT.fullmatch(cell)
    return match[2] if match and labels.is_unit(match[2]) else ""


def to_number(cell: str, decimal: str) -> float:
    """Raises ValueError. A point or comma groups thousands only once the decimal mark is known."""
    if cell in MISSING:
        return float("nan")
    cell = plain(cell)
    if not _NUMBER.fullmatch(cell):
        return float("inf" if _OVERFLOW.fullmatch(cell) else "not a number")
    if not decimal:
        cell = re.sub("[ '\u2019]", "", cell)
    elif _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[^-\d{decimal}]", "", cell)
    elif decimal == "," and "." in cell:
        raise ValueError(cell)
    return float((cell.replace(",", ".") if decimal == "," else cell).lower().replace("d", "e"))


def find_delimiter(lines: Sequence[str], decimal: str | None) -> str:
    """The delimiter that puts the most digits into numbers and times, in lines of one width."""
    filled = [line for line in lines if any(map(str.isdigit, line))]
    count = min(_LINES_SAMPLED, 1 + _CHARACTERS_SAMPLED * len(filled) // (1 + sum(map(len, filled))))
    sample = filled[:: -max(1, len(filled) // count)]
    if sample and sum(bool(_DECIMAL_COMMA_PAIRS.fullmatch(line)) for line in sample) > len(sample) / 2:
        return COMMA_AND_SPACE
    shapes = Counter(line.translate(_AS_ONES) for line in sample)  # rows differ mostly in their digits
    scores = {}
    for delimiter in ("\t", ";", "|", ",", WHITESPACE):
        digits_by_width: dict[int, int] = defaultdict(int)
        for shape, count in shapes.items():
            cells = split(shape, delimiter)
            parsed = "".join(cell for cell in cells if type_of(cell) != TEXT)
            digits_by_width[len(cells)] += count * sum(map(str.isdigit, parsed))
        width = max(digits_by_width, key=digits_by_width.__getitem__, default=1)
        scores[delimiter] = (digits_by_width[width], width)
    most = max(digits for digits, _ in scores.values())
    good = [delimiter for delimiter, (digits, _) in scores.items() if digits >= 0.9 * most]
    delimiter = next((one for one in good if scores[one][1] > 1), good[0])
    if delimiter == "," and scores[","][1] == 2 and ";" in good and _is_one_column(lines, decimal):
        return ";"
    return delimiter


def _is_one_column(lines: Sequence[str], decimal: str | None) -> bool:
    """Whether lines such as '12,5' are one number or two."""
    pairs = [
        match for line in lines if (match := re.fullmatch(r"\s*([-+]?\d+),(\d+)([eE][-+]?\d+)?\s*", line))
    ]
    if decimal or not pairs:
        return decimal == ","
    above = [line for line in lines[: lines.index(pairs[0][0])] if line.strip()]
    if above and "," in above[-1]:
        return False
    firsts = [int(pair[1]) for pair in pairs]
    if any(pair[3] or re.match(r"0\d", pair[2]) for pair in pairs):
        return True
    if firsts == sorted(set(firsts)):
        return False
    if above:
        return True
    raise SigedgeError(
        f"Lines such as {pairs[0][0].strip()!r} are either one number or two. "
        "Give --decimal ',' for one, or --decimal '.' for two."
    )


def find_decimals(columns: Sequence[Sequence[str]], delimiter: str) -> list[str]:
    """The decimal mark of each column of numbers; nothing if the cells do not show it."""
    marks = [next(filter(None, map(_certain_mark, cells)), "") for cells in columns]
    shared = next(filter(None, marks), "")
    for mark, word in () if shared else ((",", "comma"), (".", "point")):
        doubtful = [cell for cells in columns if mark in "".join(cells) for cell in cells]
        # Grouping leaves numbers below a thousand whole, while a fixed count of decimals does not.
        has_whole_numbers = any(cell.lstrip("-").isdigit() and len(cell) < 5 for cell in doubtful)
        is_unusual = doubtful and mark == "," and delimiter != ";"
        if is_unusual or (has_whole_numbers and (mark == "," or delimiter == ";")):
            raise SigedgeError(
                f"In {next(cell for cell in doubtful if mark in cell)!r} the {word} is a decimal mark "
                "or a thousands separator. Give the file's decimal mark: --decimal ',' or --decimal '.'."
            )
        shared = "," if doubtful and mark == "," else shared
    return [mark or shared for mark in marks]


def _certain_mark(cell: str) -> str:
    cell = plain(cell).removesuffix(unit_in(cell)).strip()
    marks = re.findall("[.,]", cell)
    if not marks or _COULD_BE_GROUPED.fullmatch(cell):
        return ""
    return marks[-1] if marks.count(marks[-1]) == 1 else {".": ",", ",": "."}[marks[-1]]
