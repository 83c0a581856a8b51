from collections import Counter

from streamproc.evaluation.report import commonest_topics


def test_alerts_that_lead_with_one_word_share_a_topic():
    named = Counter({("jazz", "album"): 2, ("storm", "hail"): 1, ("storm", "coast"): 2})
    assert commonest_topics(named) == [(["storm", "coast", "hail"], 3), (["jazz", "album"], 2)]
