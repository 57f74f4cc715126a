"""Ready-made study configs. Each module here has the `PRESETS` of the study kind of its name.

The catalogues translate a preset by its English texts, so a reworded text needs new translations.
"""

from typing import NamedTuple

from annotation.config import QuestionConfig, StudyConfig


class Preset(NamedTuple):
    title: str
    summary: str
    source: str  # the paper or method that it follows
    config: StudyConfig
    # What its instructions refer to, and a dataset may lack.
    requires_target: bool = False
    requires_knowledge: bool = False
    requires_dialogues: bool = False  # responses that are lists of messages
    # Replace the preset's title and instructions in a study that they no longer describe.
    generic_texts: dict[str, str] = {}
    names_criterion: bool = False  # its instructions say what to judge, not only how to answer

    def get_text_replacements(self, config: StudyConfig, default_type: str) -> dict[str, str]:
        """Return the `generic_texts` that `config` needs.

        A preset's texts describe its first question. They fit while `config` has a question of the
        same type and points, which with `names_criterion` must also have the same key.
        """

        def get_signature(question: QuestionConfig) -> tuple[str, int, str]:
            key = question.key if self.names_criterion else ""
            return question.type or default_type, question.points or 3, key

        signatures = set(map(get_signature, config.questions))
        if signatures.issuperset(map(get_signature, self.config.questions[:1])):
            return {}
        return {
            name: text
            for name, text in self.generic_texts.items()
            if getattr(config, name) == getattr(self.config, name)
        }
