"""Which columns and rows of a table are measurements, and which only name or label them."""

import re

import numpy as np
import pyarrow.compute as pc

from pwsc.core.arrays import Flags, Floats
from pwsc.files.spelling import NUMBER_LIKE, folded
from pwsc.files.table import Table

_LABEL_NAME = re.compile(
    r"(.* )?(labels?|class(es)?|cluster( \d+)?|target|(is )?outlier|anomaly"
    r"|category|group|species|truth|y true)"
)
_ID_NAME = re.compile(
    r"id( .*)?|(.* )?(id|uid|key|no\.?|nr\.?|number|code|zip)|.*name|index( level \d)?|idx|row( ?num)?|line|#"
    r"|zipcode|postcode|fips|unnamed: \d+|customer|user|patient|subject|sample|station|sensor|account|serial"
)
# "userid" is an id, but "acid" is not: these endings count only where no value repeats.
_ID_ENDINGS = ("id", "nr", "nummer")
_ID_SPELLING = r"^(0\d{2,}|0\d{4,}\.\d+|\d{16,})$"
_COORDINATE_NAME = re.compile(r"[xyz] ?\d*")
_ROWS_TO_TRUST_A_COUNT = 5
_ROWS_TO_TRUST_AN_ORDER = 30


def measurement_columns(table: Table) -> tuple[list[int], list[str]]:
    """The columns to use when the user names none, and each other one's name with the reason."""
    numeric = [column for column in range(len(table.names)) if table.is_numeric(column)]
    reasons = {
        column: _why_no_measurement(table, column, len(numeric) == 1) if column in numeric else "no numbers"
        for column in range(len(table.names))
    }
    used = [column for column, reason in reasons.items() if not reason]
    unused = [f"{table.names[column]} ({reason})" for column, reason in reasons.items() if reason]
    if not used:
        raise ValueError(
            f"no column holds measurements: {', '.join(unused[:10])}; give --columns, or --delimiter if the "
            f"columns ran together{table.notes_as_hint()}"
        )
    return used, unused


def is_totals_row(values: Floats) -> Flags:
    """True for a last row that is the sum of the others in every column, as spreadsheets often end."""
    flags = np.zeros(len(values), bool)
    if len(values) > _ROWS_TO_TRUST_A_COUNT and values.shape[1] > 1 and np.all(values[-1]):
        flags[-1] = np.allclose(np.nansum(values[:-1], axis=0), values[-1], rtol=1e-6, atol=0)
    return flags


def _why_no_measurement(table: Table, column: int, is_only_one: bool) -> str | None:
    if table.names[column] in (table.cells.schema.pandas_metadata or {}).get("index_columns", ()):
        return "the index"
    sample = table.sample(column)
    if pc.mean(pc.match_substring_regex(sample, _ID_SPELLING)).as_py() > 0.05:
        return "an id"
    name = folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", table.names[column]))
    numbers = sample.filter(pc.match_substring_regex(sample, NUMBER_LIKE))  # Without a "Total" below the ids.
    is_whole = pc.all(pc.match_substring_regex(numbers, r"^-?\d+([.,]0*)?$")).as_py()
    if is_whole and _LABEL_NAME.fullmatch(name):
        return "a label"
    if is_whole and _ID_NAME.fullmatch(name):
        return "an id"
    if is_only_one or _COORDINATE_NAME.fullmatch(name):
        return None
    if len(sample) < len(table.sampled_rows) / 2:
        return "mostly blank"
    if not is_whole or len(sample.unique()) < len(sample):
        return None
    values = table.numbers(column)
    filled = values[~np.isnan(values)]
    if len(np.unique(filled)) < len(filled):
        return None
    is_unnamed_index = column == 0 and not table.cells.column_names[0] and any(table.cells.column_names)
    if is_unnamed_index or name.endswith(_ID_ENDINGS) or _counts_rows(filled, is_first=column == 0):
        return "a row number or id"
    return None


def _counts_rows(distinct: Floats, is_first: bool) -> bool:
    """Consecutive numbers in any order; or, in the first column, rising ones: ids with gaps."""
    if len(distinct) >= _ROWS_TO_TRUST_A_COUNT and np.ptp(distinct) == len(distinct) - 1:
        return True
    return (
        is_first and len(distinct) >= _ROWS_TO_TRUST_AN_ORDER and bool(np.mean(np.diff(distinct) > 0) > 0.9)
    )
