import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pwsc.files import read_table
from pwsc.files.measurements import is_totals_row, measurement_columns

CLEAN = "name,x,y\nZürich,1.5,-2.25\nKöln,3.75,4\nMálaga,-0.5,10.125\nGenève,8,0.5\n"
VALUES = [[1.5, -2.25], [3.75, 4], [-0.5, 10.125], [8, 0.5]]
BODY = CLEAN.partition("\n")[2]
NUMBERS_ONLY = "x,y\n1.5,-2.25\n3.75,4.0\n-0.5,10.125\n8.0,0.5\n"


def continental(text, delimiter=";"):
    return text.replace(",", delimiter).replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read_content(content, **layout):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t.csv", **layout)

    return read_content


def measured(table):
    return table.matrix(measurement_columns(table)[0]).tolist()


SAVED_AS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": continental(CLEAN),
    "more decimal commas than semicolons": continental(NUMBERS_ONLY),
    "decimal commas without a header": continental(NUMBERS_ONLY.partition("\n")[2]),
    "decimal commas between tabs": continental(NUMBERS_ONLY, "\t"),
    "quoted decimal commas": '"'
    + continental(NUMBERS_ONLY).strip().replace(";", '","').replace("\n", '"\n"')
    + '"',
    "aligned with spaces": NUMBERS_ONLY.replace(",", "    ").replace("\n", "\n  "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Survey of 2024\n\n" + CLEAN,
    "title with a comma": "Messwerte, Stand Mai\n" + continental(CLEAN),
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "no header": BODY,
    "empty rows": CLEAN.replace("\nKöln", "\n\n  \n,,\nKöln") + ",,\n\n",
    "spaces": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "apostrophes and hashes": CLEAN.replace("Zürich", "'s Gravenhage").replace("Köln", "#2'"),
    "line break in a cell": CLEAN.replace("Köln", '"Köln,\nRhein"'),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_numbers(read, way):
    assert measured(read(SAVED_AS[way])) == VALUES


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Genève", "cp1252"),
        ("São Paulo °C", "cp1252"),
        ("Москва", "cp1251"),
        ("é", "utf-8"),
        ("№ ✅ ㎡", "utf-8"),
    ],
)
def test_names_survive_their_encoding(read, name, encoding):
    assert read(f"name;x\n{name};1\n{name};2\n".encode(encoding)).texts(0)[0].as_py() == name


def test_a_workbook_with_a_title_and_formatted_ids(tmp_path):
    book = openpyxl.Workbook()
    for row in [[None, "Survey"], [], [None, "zip", "x", "y"], *([None, 501, *values] for values in VALUES)]:
        book.active.append(row)
    book.active["B4"].number_format = "00000"
    book.create_sheet("Other").append(["z"])
    book["Other"].append([7])
    book.save(tmp_path / "t.XLSX")
    table = read_table(tmp_path / "t.XLSX")
    assert (measured(table), table.texts(0)[0].as_py()) == (VALUES, "00501")
    assert measured(read_table(tmp_path / "t.XLSX", sheet="other")) == [[7]]


@pytest.mark.parametrize("as_parquet", [False, True])
def test_standard_input(monkeypatch, as_parquet):
    content = pd.read_csv(io.StringIO(CLEAN)).to_parquet() if as_parquet else CLEAN.encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert measured(read_table("-")) == VALUES


def test_ids_with_points_do_not_outvote_decimal_commas(read):
    assert read("tract;km\n479.01;1,5\n479.02;2\n").numbers(1).tolist() == [1.5, 2]


def test_a_given_layout_is_followed(read):
    table = read(
        "made on\n1;2\n0;1\n1,250;é\n".encode("cp1252"), encoding="cp1252", skip=2, header=True, decimal=","
    )
    assert (table.names, table.numbers(0).tolist(), table.texts(1).to_pylist()) == (["0", "1"], [1.25], ["é"])


def test_columns_are_found_in_any_case_and_spacing_or_by_number(read):
    table = read(" Body Mass ,x,X,b,b\n1,2,3,4,5\n")
    assert [table.find(name) for name in ("body_mass", "x", "X", "5")] == [0, 1, 2, 4]
    with pytest.raises(ValueError, match="4 or 5"):
        table.find("b")
    with pytest.raises(ValueError, match="no column 'z'; the columns are Body Mass, x"):
        table.find("z")


def test_blanks_and_short_rows_are_kept_as_nan(read):
    values = read("1,2\nNA,n/a\n3\n4,5\n6,7\n").matrix([0, 1])
    np.testing.assert_array_equal(values, [[1, 2], [np.nan, np.nan], [3, np.nan], [4, 5], [6, 7]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("x,y\n", "no data rows"),
        (b"\x00\xff\xfe\x01\x98\x81" * 50, "not text"),
        (b"PK\x03\x04 cut short", "not an xlsx"),
        ("x,y\n1,2\n3,4\n5,6\n7,about 8\n", "data row 4, column 'y' holds 'about 8'"),
        ("x,y\n1,2\n3,inf\n", "data row 2, column 'y' holds 'inf'"),
        ("x,y\n1,(2)\n3,(4)\n", r"holds '\(2\)'"),
        ("x\ty\n1,234\t2\n5,678\t3\n", "--decimal ','"),
        ("x;y\n1.234;2,5\n5.678;3,5\n", "thousands marks"),
        ("x,y\n1,2\n3,4\n5,6\n7,8,9\n", "data row 4 has more cells"),
        ("Report,2024\nx,y,z\n1,2,3\n4,5,6\n", "--skip"),
        ("0,1\n2.5,3.5\n4.5,1.5\n", "--header or --no-header"),
        ("x\n1,5\n2,5\n", "decimal commas"),
        ("a,b\nc,d\n", "no column holds measurements"),
    ],
)
def test_an_unusable_or_ambiguous_table_gets_the_cause(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        measured(read(content))


def test_a_file_too_large_for_memory_is_refused(read, monkeypatch):
    monkeypatch.setattr("pwsc.core.memory._USABLE_SHARE", 1e-15)
    with pytest.raises(MemoryError, match="folder of Parquet files"):
        read(CLEAN)


def test_ids_row_numbers_and_labels_are_no_measurements(read):
    rng = np.random.default_rng(0)
    columns = {
        "HIP": np.cumsum(rng.integers(1, 50, 40)),
        "CustomerID": rng.integers(9, size=40),
        "userid": rng.choice(10**6, 40, replace=False),
        "n": rng.permutation(40),
        "postal": [f"{code:05}" for code in rng.integers(2000, size=40)],
        "label": rng.integers(3, size=40),
        "remark": [1.5] + [None] * 39,
        "acid": rng.integers(9, size=40),
        "x": np.arange(40),
        "price_index": rng.random(40),
    }
    table = read(pd.DataFrame(columns).to_csv(index=False))
    used, unused = measurement_columns(table)
    assert table.listing(used) == "acid, x, price_index"
    assert [text.split()[0] for text in unused] == list(columns)[:7]


def test_only_a_last_row_of_sums_is_a_totals_row():
    values = np.random.default_rng(0).random((9, 2))
    assert not is_totals_row(values).any()
    assert np.flatnonzero(is_totals_row(np.vstack([values, values.sum(axis=0)]))).tolist() == [9]


@pytest.mark.parametrize("last_rows", ['"Bern,1,2\nGraz,3,4\n', 'Bern,1,"2\nGraz,3,4\n', 'Bern,1,"2'])
def test_an_unclosed_quote_does_not_swallow_the_rest(read, last_rows):
    with pytest.raises(ValueError, match="line 402 is never closed"):
        read(CLEAN + 99 * BODY + last_rows)


def test_decimal_commas_may_first_appear_far_down(read):
    assert measured(read("x;y\n" + 300 * "1;2\n" + 50 * "1,5;2\n"))[-1] == [1.5, 2]


def test_the_index_of_a_saved_frame_is_no_measurement(tmp_path):
    pd.DataFrame(VALUES, pd.Index([907, 15, 15, 388], name="shop"), ["x", "y"]).to_parquet(tmp_path / "t.pq")
    assert measured(read_table(tmp_path / "t.pq")) == VALUES


def test_an_empty_first_sheet_is_named(tmp_path):
    book = openpyxl.Workbook()
    book.create_sheet("Data").append([1, 2])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="'Sheet'; --sheet"):
        read_table(tmp_path / "t.xlsx")
