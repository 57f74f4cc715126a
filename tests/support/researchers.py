"""A researcher who uses the pages and the REST API."""

import csv
import io
import re
from html.parser import HTMLParser
from zipfile import ZipFile

from django.contrib.auth.models import User
from django.test import Client

from core.accounts.tokens import create_api_token
from tests.support.reports import read_member_text


class FormParser(HTMLParser):
    """Collects what a browser would submit for the untouched fields of a page."""

    def __init__(self, html):
        super().__init__()
        self.values, self.field_name, self.in_textarea = {}, None, False
        self.feed(html)

    def add_value(self, name, value):
        self.values.setdefault(name, []).append(value)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.field_name = attributes.get("name", self.field_name if tag == "option" else None)
        self.in_textarea = tag == "textarea"
        if tag == "input" and attributes.get("type") in ("checkbox", "radio"):
            if "checked" in attributes:
                self.add_value(self.field_name, attributes.get("value", "on"))
        elif self.field_name and (tag == "input" or "selected" in attributes):
            self.add_value(self.field_name, attributes.get("value", ""))

    def handle_endtag(self, tag):
        self.in_textarea = False

    def handle_data(self, text):
        if self.in_textarea:
            self.add_value(self.field_name, re.sub(r"\r\n?|\n", "\r\n", text.removeprefix("\n")))


class Researcher(Client):
    def __init__(self, username, **fields):
        self.user = User.objects.create(username=username, **fields)
        token = create_api_token(self.user, "test")
        super().__init__(headers={"Authorization": f"Bearer {token}"})
        self.force_login(self.user, "django.contrib.auth.backends.ModelBackend")

    def call_api(self, method, path, status=None, **body):
        """Call the API, assert `status` (by default any success), and return the JSON."""
        send, url = getattr(self, method), f"/api/v1/{path}"
        response = send(url) if method == "get" else send(url, body, "application/json")
        assert response.status_code == status if status else response.status_code < 300, (
            response.getvalue()
        )
        return response.json() if response.status_code != 204 and not response.streaming else None

    def read_page(self, url):
        return self.get(url).getvalue().decode()

    def read_form(self, url):
        return FormParser(self.read_page(url)).values

    def submit_form(self, url, **changes):
        return self.post(url, self.read_form(url) | changes)

    def export_rows(self, study_name, rows="counted"):
        text = self.read_page(f"/api/v1/studies/{study_name}/export/?rows={rows}")
        return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))

    def export_archive(self, study_name, format="release"):
        response = self.get(f"/api/v1/studies/{study_name}/export/?format={format}")
        with ZipFile(io.BytesIO(response.getvalue())) as archive:
            return {name: read_member_text(archive, name) for name in archive.namelist()}

    def invite_annotator(self, study_name, name):
        return self.call_api("post", f"studies/{study_name}/invitations/", name=name)["link"]

    def exclude_annotator(self, study_name, rater):
        path = f"studies/{study_name}/annotators/{rater.pseudonym}/exclude/"
        self.call_api("post", path, reason="Test")

    def reinstate_annotator(self, study_name, rater):
        self.call_api("post", f"studies/{study_name}/annotators/{rater.pseudonym}/reinstate/")
