"""The names, units and settings above a table."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sigedge.core.errors import SigedgeError
from sigedge.io.table import labels
from sigedge.io.text import cells
from sigedge.io.text.cells import EMPTY, NUMBER, STAMPED, TEXT, WHITESPACE
from sigedge.io.text.layout import Layout, types_of

FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")
_RULE = re.compile(r"[-=_*+#|\s,;]*")
_SETTING = re.compile(r"[#%/;*\s\"]*([^\W\d][^:=,;\t\"]*?)\"?\s*[:=,;\t][\s,;:=\"]*(.*?)[\s,;\"]*")
_MAX_HEADING_ROWS = 3
_LONGEST_LABEL = 500  # characters of a heading or a setting


@dataclass(frozen=True)
class Headings:
    spelled: list[str]  # one per column, like the next two
    names: list[str]
    units: list[str]
    first_line: int  # the preamble ends here
    settings: dict[str, str]  # that stand beside the headings


def unguarded(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running `text` as a formula."""
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_MARKS) else text


def settings_in(lines: Iterable[str]) -> dict[str, str]:
    matches = (_SETTING.fullmatch(" ".join(filter(None, line[:_LONGEST_LABEL].split(" ")))) for line in lines)
    return {match[1]: match[2] for match in matches if match and match[2]}


def find_headings(lines: Sequence[str], layout: Layout) -> Headings:
    """`lines` must reach to the first row of the table."""
    rows: list[tuple[int, list[str]]] = []  # from the table upwards
    for at in range(layout.first_line - 1, -1, -1):
        if _RULE.fullmatch(lines[at]):
            continue
        row = _fitted(lines[at], layout, lines[layout.first_line])
        if row is None and not rows:
            _check_not_split_at_decimals(lines[at], lines[layout.first_line], layout)
        if row is None or len(rows) == _MAX_HEADING_ROWS:
            break
        rows.append((at, row))

    blank = [""] * layout.width
    below = next((level for level, (_, row) in enumerate(rows[:-1]) if _is_unit_row(row, layout)), None)
    level = 0 if below is None else below + 1
    if not rows or (below is None and _is_setting(rows[0][1], layout)):
        return Headings(blank, blank, blank, layout.first_line, {})
    first_line, top = rows[level]
    under = blank if below is None else rows[below][1]
    spelled = [unguarded(cell) for cell in top[: layout.width]]
    names, units = map(list, zip(*map(labels.split_unit, spelled), strict=True))
    units = [_bare_unit(cell) or unit for cell, unit in zip(under, units, strict=False)]
    if len(rows) > level + 1:
        names = _with_group_names(names, units, rows[level + 1][1])
        units = [unit or labels.split_unit(name)[1] for name, unit in zip(names, units, strict=True)]
    beside = {name: value for name, value in zip(top, under, strict=False) if cells.type_of(value) == NUMBER}
    for at in range(layout.width):
        if layout.types[at] == EMPTY and (top[at] in beside or "=" in top[at]):
            names[at] = units[at] = ""
    return Headings(spelled, names, units, first_line, beside | settings_in(one for one in top if "=" in one))


def _fitted(line: str, layout: Layout, first_row: str) -> list[str] | None:
    """The line as a heading for each column, if it is that."""
    line = re.sub(r"^\s*(#|%(?=\s)|//)(?![,;\t])", "", line).rstrip("| ")
    filled = [at for at, one in enumerate(layout.types) if one != EMPTY]
    row = cells.split(line, layout.delimiter)
    splits = [row, [cell for cell in row if cell], re.split(r"\s{2,}|\t", line.strip())]
    if layout.delimiter == WHITESPACE:
        splits[:2] = [re.findall(r'"[^"]*"|[^\s(\[]+(?:\s*[(\[][^)\]]*[)\]])?|\S+', line), row]
    splits += [cells.split(line, other) for other in ",;" if other in line and layout.delimiter in " \t"]
    if STAMPED * 2 in layout.types:  # one heading for a date and a time
        at = layout.types.index(STAMPED)
        splits += [[*split[:at], "date", *split[at:]] for split in splits]
    if _is_row_number(first_row, layout) and len(row) > 1:  # R gives its row names no heading
        splits.append(["", *row])
    for split in splits:
        if max(map(len, split), default=0) > _LONGEST_LABEL:
            continue
        split = [cell.strip('"').lstrip("#").strip() or cell for cell in split]
        length = max((at + 1 for at, cell in enumerate(split) if cell), default=0)
        has_notes_beside = (
            layout.delimiter != WHITESPACE and len(filled) > 1 and all(split[: layout.width][-2:])
        )
        is_too_long = length > layout.width and not (has_notes_beside or re.search("=|Incr|Comment", line))
        named = [split[at] for at in filled if at < len(split) and split[at]]
        if len(split) > filled[-1] and not is_too_long and (named or len(filled) == 1) and length:
            return split + [""] * (layout.width - len(split))
    return None


def _is_row_number(first_row: str, layout: Layout) -> bool:
    return first_row.startswith('"1"') and layout.width > 2


def _is_unit_row(row: Sequence[str], layout: Layout) -> bool:
    filled = [cell for cell, one in zip(row, layout.types, strict=False) if cell.strip("-") and one != EMPTY]
    # Letters such as H, D, S and T are the names of components more often than units.
    units = [
        cell
        for cell in filled
        if cell[0] in "([" or (labels.is_unit(cell) and (len(cell) > 1 or cell in "sV%"))
    ]
    return len(units) > len(filled) / 2


def _is_setting(row: Sequence[str], layout: Layout) -> bool:
    """True of 'Points,2048' above two columns, and of 'Gain: 2' above one."""
    filled = [cell for cell, one in zip(row, layout.types, strict=False) if one != EMPTY]
    if len(filled) == 1:
        return bool(re.search(r"[:=\t,;]\s*[-+]?\d", filled[0]))
    if len(filled) == 2 and types_of(filled[1:]) in (NUMBER, STAMPED):
        return not labels.split_unit(filled[0])[1] or "time" in filled[0].lower().split()[1:]
    return filled[0].endswith((":", "=")) or (
        len(filled) > 2 and sum(map(bool, filled)) == 1 and bool(filled[0])
    )


def _with_group_names(names: list[str], units: list[str], above: Sequence[str]) -> list[str]:
    """Tells repeated names apart by the row above them, as in 'Sample 1 Abs' and 'Sample 2 Abs'."""
    counts, group, result = Counter(names), "", []
    for name, unit, cell in zip(names, units, above, strict=False):
        group = cell or group
        is_axis = labels.axis_quantity(name, unit) or labels.may_name_time(name, unit)
        result.append(f"{group} {name}".strip() if name and counts[name] > 1 and not is_axis else name)
    return result


def _check_not_split_at_decimals(line: str, first_row: str, layout: Layout) -> None:
    row = cells.split(line, layout.delimiter)
    if (
        layout.delimiter == ","
        and 1 < len(row) < layout.width
        and set(types_of(row)) == {TEXT}
        and "." not in first_row
    ):
        raise SigedgeError(
            f"It has {len(row)} headings but {layout.width} cells in line {layout.first_line + 1}. "
            "If its numbers have decimal commas, export it with semicolons between them; "
            "otherwise add the missing headings."
        )


def _bare_unit(cell: str) -> str:
    unit = cell[1:-1].strip() if cell.startswith(("(", "[")) and cell.endswith((")", "]")) else cell
    return "" if unit == "-" else unit
