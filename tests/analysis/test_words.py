"""Words and similarity in scripts that have no spaces."""

import pytest

from analysis import tfidf, words


@pytest.mark.parametrize(
    "prompt, related, unrelated",
    [
        ("ฉันชอบเลี้ยงแมวที่บ้าน", "ฉันก็ชอบเลี้ยงแมวเหมือนกัน", "รถไฟมาสายอีกครั้ง"),
        ("我家养了一只猫", "猫都很可爱", "火车又晚点了，真烦人啊"),
        # The unrelated text has more of the prompt's letters, in another order.
        ("きのうカメラをかいました", "そのカメラはどうですか", "いきかたのラメをうしまい"),
        ("هل تحب القهوة؟", "القهوة، طبعا", "تأخر القطار"),
    ],
)
def test_related_text_is_more_similar(prompt, related, unrelated):
    _, related_score, unrelated_score = tfidf.compute_similarities([prompt, related, unrelated])[0]
    assert related_score > unrelated_score


@pytest.mark.parametrize(
    "text, expected_count",
    [
        ("It's a well-known fact - really.", 6),
        ("我喜欢 Python，你呢？", 6),
        ("ねこが好き。", 5),
        ("", 0),
    ],
)
def test_count_words(text, expected_count):
    assert words.count_words(text) == expected_count


def test_terms_of_english_are_its_words():
    text = "Don't stop: the café's 2nd-best (really)!"
    assert words.extract_terms(text) == list(words.split_words(text))
