"""The language of the pages and API replies that annotators get."""

import re
from html import unescape

import pytest
from django.test import Client
from django.utils.html import strip_tags

from annotation.kinds import get_kinds_by_preset
from annotation.participants import joining
from annotation.studies.updates import StudyChanges, update_study
from core.actors import SYSTEM
from crowd.platforms.base import describe_listing, get_listing_title
from dialogues.messages import Message, dump_response
from dialogues.models import Response
from reports.sources.study.report import build_study_report
from tests.crowd.helpers import publish_link
from tests.support.chats import create_bot
from tests.support.raters import Rater
from tests.support.samples import create_dataset, create_sample_study

UNTRANSLATED_WORDS = {"Enter", "Esc", "Shift", "JavaScript", "Segue", "HIT"}


def find_english_words(response):
    """Return the Latin words in a page's text and in the attributes that people read."""
    html = re.sub(r"(?s)<script.*?</script>", "", response.text)
    labels = re.findall(r'(?:aria-label|placeholder|title|message)="([^"]*)"', html)
    text = unescape(" ".join([strip_tags(html.replace("<", " <")), *labels]))
    return set(re.findall("[A-Za-z]{2,}", text)) - UNTRANSLATED_WORDS


@pytest.mark.one_database
def test_page_of_every_preset_is_wholly_translated(db):
    dataset = create_dataset(count=2, systems=("good", "poor", "other"))
    dataset.items.update(knowledge="A fact.")
    create_bot(dataset, "bot")
    for name in get_kinds_by_preset():
        study = create_sample_study(dataset, None, name, preset=name, config={"language": "ar"})
        response = Client().get(study.link)
        assert '<html lang="ar" dir="rtl">' in response.text
        assert not find_english_words(response), name


def test_api_replies_in_study_language_and_keeps_values(dataset):
    turns = (Message("assistant", "smooth"), Message("user", "And?"), Message("assistant", "So."))
    text, messages = dump_response(turns)
    Response.objects.filter(system__name="good").update(text=text, messages=messages)
    study = create_sample_study(dataset, config={"language": "de"})
    rater = Rater(study.link)
    assert ">Nutzer<" in rater.task["html"]["left"] + rater.task["html"]["right"]
    errors = rater.submit_answer({"naturalness": "links", "appropriateness": "left"}).json()
    assert errors == {"naturalness": ["Wählen Sie eine Option: left, right, tie."]}
    detail = rater.undo_answer(rater.task).json()["detail"]
    assert detail == "Nur Ihre letzte Antwort kann zurückgenommen werden."
    assert rater.submit_answer().status_code == 200
    joining.set_link_open(study, False)
    refusal = Rater(study.link, join=False).post(f"join/{study.code}", consent=True)
    assert "persönlichen Link" in refusal.json()["detail"]


def test_language_does_not_outlast_request(dataset, owner, owner_client):
    study = create_sample_study(dataset, actor=owner, config={"language": "ar"})
    english_study = create_sample_study(dataset, name="english")
    assert Rater(study.link).submit_answer({"naturalness": "x"}).status_code == 400
    assert not find_english_words(owner_client.get(f"/studies/{study.name}/try/"))
    assert '<html lang="en" dir="ltr">' in owner_client.get(f"/studies/{study.name}/").text
    english_page = Client().get(english_study.link, headers={"Accept-Language": "de"}).text
    assert "Before you begin" in english_page and 'type="application/json">{}<' in english_page


def test_overrides_are_escaped_and_can_be_edited(dataset):
    study = create_sample_study(dataset)
    keys = ["Start", "The conversation so far", "Practice task", "Which reply is better?"]
    strings = dict.fromkeys(keys, '"></script><b>100% new')
    strings["You are taking part as {name}."] = "<b>{name}"
    update_study(study, StudyChanges(config={"strings": strings}), SYSTEM)
    html = Client().get(study.link).text
    assert "<b>" not in html and '&lt;b&gt;<bdi id="pseudonym">' in html
    assert html.count("&quot;&gt;&lt;/script&gt;&lt;b&gt;100% new") == 4


def test_withdrawal_and_unknown_link_pages_are_translated(dataset):
    study = create_sample_study(dataset, config={"language": "ja"})
    rater = Rater(study.link)
    link = rater.last_reply["withdrawal_link"]
    assert find_english_words(Client().get(link)) <= set(re.findall("[A-Za-z]+", rater.pseudonym))
    assert not find_english_words(Client().post(link, follow=True))
    response = Client().get("/s/unknown/", headers={"Accept-Language": "*, sw, ja-JP;q=0.5"})
    assert response.status_code == 404 and not find_english_words(response)


def test_crowd_pages_and_listing_are_translated(dataset):
    batch = publish_link(create_sample_study(dataset, config={"language": "zh"}))
    assert not find_english_words(Client().get(batch.link))
    refusal = Client().get(batch.link, {batch.options["id_parameter"]: "x" * 99})
    assert refusal.status_code == 400 and not find_english_words(refusal)
    assert get_listing_title(batch) == "哪条回复更好？"
    assert f"最多{batch.tasks_each}个" in describe_listing(batch)


def test_writing_summary_counts_chinese_characters(dataset):
    study = create_sample_study(dataset, "transition", config={"language": "zh"})
    rater = Rater(study.link)
    assert rater.submit_answer({"text": "。"}).json() == {"text": ["请写一两句话，引向话题B。"]}
    rater.submit_answer({"text": "我也喜欢猫。", "topics": ["猫"]})
    assert build_study_report(study).writing.mean_words == 5
