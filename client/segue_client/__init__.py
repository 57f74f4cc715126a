"""A client for Segue's REST API, for notebooks and scripts."""

from segue_client.client import Client
from segue_client.connection import SegueError
from segue_client.jobs import Job
from segue_client.studies import Report, Study

__all__ = ["Client", "Job", "Report", "SegueError", "Study"]
