"""Managing the judges of a study: their page and API, and files of their votes."""
