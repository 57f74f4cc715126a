"""The answer table or the consensus table, with its labels as a format needs them."""

from annotation.kinds import get_questions
from annotation.models import Study
from reports.exports import answers, consensus, labels
from reports.exports.metadata import append_columns
from reports.exports.tables import Table
from reports.options import ExportOptions
from reports.sources.study.metadata import load_metadata


def build_label_table(study: Study, options: ExportOptions) -> Table:
    metadata, questions = load_metadata(study, options.metadata), get_questions(study)
    if is_consensus := options.rows == "consensus":
        table = consensus.build_table(study)
        questions = list(filter(consensus.has_consensus, questions))
    else:
        table = answers.build_table(study, options)
    if options.format == "parquet" and questions:
        table = labels.add_label_types(table, questions, has_means=is_consensus)
    elif options.format != "jsonl":
        table = labels.format_list_labels(table, questions)
    if study.is_simulated:
        table = table.set_columns(
            {"simulated": str}, lambda batch: {"simulated": ["yes"] * len(batch["item"])}
        )
    return append_columns(table, metadata)
