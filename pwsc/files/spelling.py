"""How tables spell numbers, blanks and names."""

import io
import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pwsc.core.arrays import Floats

BLANKS = ("", "-", "?", "NA", "N/A", "n/a", "na", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None")

# Wider than what can be read, so that "(1,200)" or "5%" gets a message instead of passing for text.
NUMBER_LIKE = (
    r"^[(+\-−$€£]*(\d+([.,' \xa0" "\u202f" r"]\d{3})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?[ \xa0]?[)%€\-]?$"
)


def is_number_like(cell: str) -> bool:
    return re.match(NUMBER_LIKE, cell.strip()) is not None


def folded(name: str) -> str:
    """What is left of a name without its letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def parse_numbers(cells: pa.ChunkedArray, decimal: str) -> Floats:
    """Trimmed cells as numbers, with NaN for a blank. Raises `pa.ArrowInvalid` if one is neither."""
    # Only pyarrow's CSV reader takes a decimal mark; its casts do not.
    buffer = io.BytesIO()
    pyarrow.csv.write_csv(pa.table({"cell": pc.fill_null(cells, "")}), buffer)
    options = pyarrow.csv.ConvertOptions(
        column_types={"cell": pa.float64()}, decimal_point=decimal, null_values=BLANKS
    )
    numbers: Floats = pyarrow.csv.read_csv(pa.py_buffer(buffer.getbuffer()), convert_options=options)[
        0
    ].to_numpy()
    return numbers


def first_non_number(cells: pa.ChunkedArray, decimal: str) -> int:
    """Found by halving, so that the parser itself is the judge."""
    low, high = 0, len(cells)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            parse_numbers(cells[low:middle], decimal)
            low = middle
        except pa.ArrowInvalid:
            high = middle
    return low
