"""Quality signals, placeholders and the API's texts, in scripts that have no spaces."""

import pytest

from annotation.quality import preflight
from annotation.quality.analyzer import QualityAnalyzer
from dialogues.markup.html import render_text
from dialogues.models import Response
from tests.support.raters import Rater
from tests.support.samples import create_sample_study


@pytest.mark.parametrize(
    "first, second, is_duplicate",
    [
        (
            "我昨天在公园里看到一只很可爱的小猫在晒太阳",
            "我今天在公园里看到一只很可爱的小猫在晒太阳",
            True,
        ),
        ("ฉันเห็นแมวน่ารักนอนอยู่ในสวนหลังบ้านเมื่อวาน", "ฉันเห็นแมวน่ารักนอนอยู่ในสวนหลังบ้านเมื่อวานนี้", True),
        # Two old pangrams: nearly the same letters, and different words.
        (
            "いろはにほへとちりぬるをわかよたれそつねならむうゐのおくやまけふこえてあさきゆめみし",
            "とりなくこゑすゆめさませみよあけわたるひんかしをそらいろはえておきつへにほふねむれゐぬ",
            False,
        ),
    ],
)
def test_near_duplicate_signal(dataset, first, second, is_duplicate):
    study = create_sample_study(dataset, "transition")
    rater = Rater(study.link)
    for text in (first, second):
        rater.submit_answer({"text": text})
    [quality] = QualityAnalyzer(study).build_summary().quality_by_annotator.values()
    assert any("Near-duplicate" in signal for signal in quality.signals) == is_duplicate


def test_model_name_is_found_between_chinese_characters(dataset):
    Response.objects.filter(system__name="good").update(text="我是ChatGPT助手")
    [warning] = preflight.find_revealing_responses(create_sample_study(dataset))
    assert "chatgpt" in warning


def test_image_placeholder_is_translated(dataset):
    with create_sample_study(dataset, config={"language": "zh"}).config.use_language():
        assert "图片：猫" in render_text("![猫](cat.png)", "markdown")


def test_api_gives_annotator_texts(dataset, admin):
    study = create_sample_study(dataset, config={"language": "zh"})
    texts = admin.call_api("get", f"studies/{study.name}/")["annotator_texts"]
    assert (
        texts["title"] == "哪条回复更好？"
        and texts["questions"][0]["choices"][0]["label"] == "回复1"
    )
