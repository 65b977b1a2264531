import csv
import io

import pandas as pd
import pytest

from posterisk import read_cohort
from posterisk.tables.writing import write_csv


def written(frame, separator=",", **options):
    stream = io.StringIO()
    write_csv(frame, stream, **options)
    return list(csv.reader(io.StringIO(stream.getvalue(), newline=""), delimiter=separator))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "＝1"])
def test_text_cannot_start_a_formula(text, dtype):
    frame = pd.DataFrame({text: pd.Series([text], dtype=dtype)})
    assert written(frame) == [[f"'{text}"], [f"'{text}"]]
    assert frame.iloc[0, 0] == frame.columns[0] == text


@pytest.mark.parametrize("separator", [";", "\t"])
def test_nor_can_it_where_the_spreadsheet_splits_on_another_separator(separator):
    (cells,) = written(pd.DataFrame({"a": [f"x{separator}=1+1"]}), separator, header=False)
    assert cells == ["x", "'=1+1"]


def test_numbers_stay_numbers():
    frame = pd.DataFrame({"a": [-1 / 3, None], "b": ["-1e-3", -2], "c": ["a-b; c", None]})
    assert written(frame, header=False, float_format="%.2f") == [
        ["-0.33", "-1e-3", "a-b; c"],
        ["", "-2", ""],
    ]


def test_guarded_text_reads_back_as_it_was(tmp_path):
    write_csv(pd.DataFrame({"+ve": ["-ve", "=é"], "n": [1, 2]}), tmp_path / "out.csv")
    assert read_cohort(tmp_path / "out.csv")["+ve"].tolist() == ["-ve", "=é"]


@pytest.mark.parametrize(("unit", "start"), [("kg/m²", b"\xef\xbb\xbfunit"), ("kg", b"unit")])
def test_excel_is_told_of_utf_8_only_when_it_matters(tmp_path, unit, start):
    frame, path = pd.DataFrame({"unit": [unit]}), tmp_path / "out.csv"
    write_csv(frame, path, for_excel=True)
    assert path.read_bytes() == start + f"\n{unit}\n".encode()
    write_csv(frame, path)
    assert path.read_bytes() == f"unit\n{unit}\n".encode()
