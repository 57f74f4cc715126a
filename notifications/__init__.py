"""Notifications about studies, jobs and payments, sent through Apprise."""
