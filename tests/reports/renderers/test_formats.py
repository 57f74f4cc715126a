"""Each format of a report whose system names contain markup."""

import io
import json
import re
import shutil
import subprocess
from itertools import combinations, product

import openpyxl
import pytest

from reports.document import Column, Document, Table
from reports.renderers import write_document
from tests.support.judgements import build_report_from_votes, parse_csv, render_report
from tests.support.resources import require_resource

SYSTEM_NAMES = ["=SUM(A1)", r"<b>$\input{x}_50% & #1|", "[模型]~^*"]
LABEL_CYCLE = ["a", "a", "a", "tie", "b"]


@pytest.fixture(scope="module")
def report():
    return build_report_from_votes(
        (item, annotator, *pair, LABEL_CYCLE[(item + annotator * (item % 3 == 0)) % 5])
        for item, pair, annotator in product(range(40), combinations(SYSTEM_NAMES, 2), range(3))
    )


def test_json_has_documented_fields(report):
    question = json.loads(render_report(report, "json"))["questions"]["label"]
    assert set(question) >= {"items", "answers", "annotators", "notes"}
    assert set(question) >= {"alpha", "alpha_ci", "fleiss_kappa", "percent_agreement"}
    assert set(question["pairs"][0]) >= {"a", "b", "win", "tie", "lose", "neither"}
    assert set(question["pairs"][0]) >= {"p", "significant", "alpha", "fleiss_kappa"}
    assert set(question["ranking"][0]) == {"system", "strength", "ci"}


@pytest.mark.parametrize("format", ["text", "html", "md", "tex"])
def test_finding_precedes_alpha(report, format):
    text = render_report(report, format).decode()
    assert text.index("wins") < text.index(f"{report.questions['label'].alpha:.3f}")


def test_html_escapes_names(report):
    assert "<b>" not in render_report(report, "html").decode()


def test_html_is_self_contained(report):
    html = render_report(report, "html").decode()
    assert "<script" not in html
    assert all(url.startswith("data:") for url in re.findall(r'(?:src|href)="([^"]*)', html))
    assert html.count("data:application/pdf") == 3


def test_markdown_escapes_names(report):
    assert not re.search(r"(?<!\\)<b>|#1\|", render_report(report, "md").decode())


def test_csv_has_no_formula(report):
    rows = parse_csv(render_report(report, "csv"))
    assert not any(cell.startswith("=") for row in rows for cell in row)


def test_xlsx_keeps_cell_types(report):
    workbook = openpyxl.load_workbook(io.BytesIO(render_report(report, "xlsx")))
    cells = [cell for sheet in workbook for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if cell.value == SYSTEM_NAMES[0]} == {"s"}
    assert any(cell.value == 360 for cell in cells)


def compile_latex(source, directory):
    """Return pdfLaTeX's output."""
    (directory / "report.tex").write_bytes(source)
    pdflatex = require_resource(shutil.which("pdflatex"), "pdflatex")
    command = [pdflatex, "-halt-on-error", "-interaction=nonstopmode", "report.tex"]
    result = subprocess.run(
        command, cwd=directory, capture_output=True, text=True, errors="replace"
    )
    assert result.returncode == 0, result.stdout[-2000:]
    return result.stdout


def test_latex_compiles(report, tmp_path):
    compile_latex(render_report(report, "tex"), tmp_path)


def test_latex_fits_long_tables_and_any_number_of_tables(tmp_path):
    rows = [[f"group {index}"] for index in range(100)]
    tables = [Table("Groups", [Column("Group", "text")], rows[:size]) for size in [100, *[9] * 70]]
    write_document(Document("Many tables", None, tables), "tex", file := io.BytesIO())
    assert "Float too large" not in compile_latex(file.getvalue(), tmp_path)
    assert b"group 99" in file.getvalue()
