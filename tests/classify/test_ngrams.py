from hypothesis import given, settings
from hypothesis import strategies as st

from baitwatch.classify.ngrams import ngram_buckets


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text(max_size=30), max_size=5))
def test_a_text_has_the_same_buckets_alone_and_among_others(texts):
    together = [row.tolist() for row in ngram_buckets(texts, 16)]
    assert together == [ngram_buckets([text], 16)[0].tolist() for text in texts]


def test_case_digits_and_handles_make_no_difference():
    first, second, third = ngram_buckets(["7 Ways @ann", "9 WAYS @bob", "9 days @bob"], 20)
    assert first.tolist() == second.tolist() != third.tolist()


def test_the_hashes_that_saved_models_rely_on_are_fixed():
    assert ngram_buckets(["añ"], 16)[0].tolist() == [
        12879,
        29258,
        35598,
        37978,
        39607,
        45465,
        56202,
        63005,
        63809,
    ]
