"""The CSV and XLSX writers."""

import io

import pytest

from core.exceptions import UserError
from reports.spreadsheets import write_csv, write_csv_columns, write_xlsx
from tests.support import samples

ROWS = [["item", "response"], [1, "short"], [2, "x" * 50_000], [3, "short"]]


def test_oversized_cell_error_names_row_and_column():
    with pytest.raises(UserError, match="row 3, column 'response' has 50,000 characters"):
        write_xlsx({"answers": ROWS}, io.BytesIO())


def test_oversized_cell_export_prints_no_traceback(installation):
    rows = [
        ["context", "one", "two"],
        *([f"Turn {index}", "x" * 50_000, "x" * 50_000] for index in range(3)),
    ]
    (installation.directory / "items.csv").write_bytes(samples.to_csv([*rows, ["Last", "a", "b"]]))
    installation.run("import", "items.csv", "--dataset", "data", "--systems", "one,two")
    installation.create_study("vote", "pairwise")
    error = installation.run_failing("export", "vote", "--consensus", "-o", "answers.xlsx")
    assert "has 50,000 characters" in error


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (["é", None, 1, 1.0, -0.5], "é,,1,1.0,-0.5"),
        (['a,"b"', "c\rd", ("e", "f")], '"a,""b""","c\rd","e\nf"'),
        (["=1+1", "-2", "'@x"], "'=1+1,-2,''@x"),
        ([], ""),
    ],
)
def test_csv_row_bytes(row, expected):
    write_csv([row], file := io.BytesIO())
    assert file.getvalue() == f"{expected}\r\n".encode()


def test_columns_are_escaped_as_rows_are():
    rows = [["=1", ("@a", "b"), -1, "x"], ["-2", None, "-1+1", "x"], ["'+3", "'", 1.0, "a\r\nb"]]
    write_csv(rows, expected := io.BytesIO())
    write_csv_columns(list(zip(*rows, strict=True)), file := io.BytesIO())
    assert file.getvalue() == expected.getvalue()
    assert file.getvalue().startswith(b"'=1,\"'@a\nb\",-1,x\r\n-2,,'-1+1,x\r\n''+3,")
