import numpy as np
import openpyxl
import pandas as pd
import pytest

from pwsc.files import read_table, write_table

ROWS = 'id,Name ,x\n007,=1+1,-1.50\n010,"Smith, J ",2e3\n123456789012345678,-a,\n'


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in.csv").write_text(ROWS)
    return read_table(tmp_path / "in.csv")


def test_csv_keeps_cells_as_typed_and_formulas_as_text(table, tmp_path):
    notes = write_table(tmp_path / "out.csv", table, {"cluster": np.array([0, 1, -1])})
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "id,Name ,x,cluster",
        "007,'=1+1,-1.50,0",
        '010,"Smith, J ",2e3,1',
        "123456789012345678,'-a,,-1",
    ]
    assert "2 cell(s)" in notes[0]


def test_a_sheet_holds_ids_and_formulas_as_text_and_numbers_as_numbers(table, tmp_path):
    write_table(tmp_path / "out.xlsx", table, {"=score": [0.5, np.nan, 1.0]})
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active)
    assert [cell.value for cell in rows[1]] == ["007", "=1+1", -1.5, 0.5]
    assert {cell.data_type for row in rows for cell in row} == {"s", "n"}


def test_parquet_keeps_its_types_and_index(tmp_path):
    frame = pd.DataFrame({"x": np.float32([1, 2]), "tags": [["a"], []]}, pd.Index(["01", "02"], name="key"))
    frame.to_parquet(tmp_path / "in.parquet")
    write_table(tmp_path / "out.parquet", read_table(tmp_path / "in.parquet"), {"cluster": [1, 0]})
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame.assign(cluster=[1, 0]))


def test_decimal_commas_are_written_back_and_a_used_name_is_not_replaced(tmp_path):
    (tmp_path / "in.csv").write_text("x;Score\n1,5;7\n")
    notes = write_table(tmp_path / "out.csv", read_table(tmp_path / "in.csv"), {"score": [0.25]})
    assert (tmp_path / "out.csv").read_text() == "x;Score;score_2\n1,5;7;0,25\n"
    assert "score_2" in notes[0]


def test_the_input_is_never_overwritten_under_any_name(table, tmp_path):
    (tmp_path / "soft.csv").symlink_to(tmp_path / "in.csv")
    (tmp_path / "hard.csv").hardlink_to(tmp_path / "in.csv")
    for name in ("in.csv", "soft.csv", "hard.csv"):
        with pytest.raises(ValueError, match="never overwritten"):
            write_table(tmp_path / name, table, {})
    assert (tmp_path / "in.csv").read_text() == ROWS


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(table, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(ValueError, match="shorter"):
        write_table(tmp_path / "out.csv", table, {"too_few": [1]})
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]
