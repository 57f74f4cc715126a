"""The questions about themselves that annotators answer once, between consent and any task."""
