"""Comparing a study's report with the report of its export."""

import io
from dataclasses import asdict

from pyarrow import parquet

from core.actors import SYSTEM
from dialogues.files import InputFile
from reports import exports
from reports.options import AgreementOptions, ExportOptions
from reports.sources.files import build_file_report
from reports.sources.study.report import build_study_report


def export_study(study, format="csv"):
    file = io.BytesIO()
    exports.export_study(study, ExportOptions(format=format), file, SYSTEM)
    return InputFile(f"export.{format}", file.getvalue())


def read_member_text(archive, name):
    """Parquet is compressed, so its rows are decoded for tests that search for a text."""
    data = archive.read(name)
    if name.endswith(".parquet"):
        return str(parquet.ParquetFile(io.BytesIO(data)).read().to_pylist())
    return data.decode()


def assert_export_repeats_report(study, formats=("csv", "jsonl", "xlsx", "parquet")):
    """Return the study's report. An export has no row for a question that nobody answered."""
    report = build_study_report(study)
    expected = {name: asdict(row) for name, row in report.questions.items() if row.answers}
    for format in formats:
        repeated = build_file_report([export_study(study, format)], AgreementOptions())
        assert asdict(repeated)["questions"] == expected, format
    return report
