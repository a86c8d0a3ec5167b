"""Hypothesis's texts, rich in what is hard for a tokeniser."""

from hypothesis import strategies as st

_HARD = [
    *' .,/1a٣#;\t\n\r"[]\0\x85\u2028\ud800\udfff\u0301\u0323\u0345\u00ad\u200b\u200d\ufe0f\ufeff',
    *"ßİſẞΣﬁ¾™\u2044\ufdfa\u3000中ｶﾞกิ\u0e33\u1100\u1161\u11a8\u0f73",
    *"\U00020000\U0003ffff\U000e0100\U0010ffff\U0001e4d0\U0001e030\ua7cb🙂",
    *("drill", "kettle", "18v", "电钻", "Café"),
]


def odd_texts():
    """Some have a word, or a run of marks, longer than what is normalised at once."""
    piece = st.sampled_from(_HARD) | st.characters(exclude_categories=())
    run = st.builds(str.__mul__, piece, st.sampled_from([2, 255, 256, 300]))
    return st.lists(st.one_of(piece, piece, piece, run), max_size=20).map("".join)
