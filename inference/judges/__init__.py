"""Model judges: a model answers the questions of a study, apart from its annotators."""
