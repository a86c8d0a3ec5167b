import numpy as np
import pytest

import parabel
from service.engine.keywords import parse_blocklist, split_argument
from tests.released.words import word_hash
from tests.twins import NaiveForest

DRILL = "18v cordless drill with battery"


@pytest.fixture(scope="module")
def plain_model(pages):
    return parabel.train(*pages, max_leaf=20, rerank=False)


@pytest.fixture(params=["text_model", "plain_model"])
def model(request):
    return request.getfixturevalue(request.param)


def labels_of(predictions):
    return [prediction.label for prediction in predictions]


@pytest.mark.parametrize(
    ("text", "labels", "keywords"),
    [
        ('\n free \r\n"hammer, claw",x;y\tz,,', [], ["free", "hammer, claw", "x", "y", "z"]),
        ("[Saw, table]\n[a] b\n1,5 l", ["Saw, table"], ["[a] b", "1,5 l"]),
        ("# a, b\n#off\n## c\n#8 screw\nno #2\nc# book", [], ["#8 screw", "no #2", "c# book"]),
        ('a # b, c\n[d] # e\n"f # g" #h\ni\t# j', ["d"], ["a", "f # g", "i"]),
        ('[\n "drill",\n "a, b"\n]\n', [], ["drill", "a, b"]),
        ("[]\n", [], []),
        ('["[drill]", "saw"]', ["drill"], ["saw"]),
        ("-[drill]\nkeyword tool, keyword planner", ["drill"], ["keyword tool", "keyword planner"]),
        ("campaign,election\nvote,ballot", [], ["campaign", "election", "vote", "ballot"]),
        ("# by keyword, campaign, match type\nsaw", [], ["saw"]),
    ],
)
def test_blocklists_as_people_write_them(text, labels, keywords):
    assert parse_blocklist(text) == (labels, keywords)


@pytest.mark.parametrize("text", ['{"blocked": ["drill"]}', '["drill", "sa', '["a", 1]', "[\n"])
def test_other_json_is_no_blocklist(text):
    with pytest.raises(parabel.OptionError, match="JSON"):
        parse_blocklist(text)


@pytest.mark.parametrize(
    "text",
    [
        "Negative keyword report\nAll time\n\nNegative keyword,Campaign,Match type\n"
        "[tin pan],Kettles,Exact match\nclay pot,Kettles,Phrase match\nTotal: account,,\n",
        'Campaign\tKeyword\tMatch Type\r\n"Pots, pans"\ttin pan\tExact\r\n'
        "Kettles\tclay pot\tBroad\r\nKettles\t --\t\r\n\t\t\r\n",
        "Keyword status;Keyword;Campaign;Clicks\nEnabled;[tin pan];Kettles;1\n"
        "Removed;lid;Kettles;2\nEnabled;clay pot;Kettles;3\n",
        "Keyword,Clicks\n[tin pan],1\nKeyword,Clicks\nclay pot,3\nTotal,4\n",
        "Entity,Campaign Name,Keyword Text,Match Type\nCampaign,Kettles,,\n"
        "Keyword,Kettles,kettle,exact\nNegative Keyword,Kettles,tin pan,negativeExact\n"
        "Negative Keyword,Kettles,clay pot,negativePhrase\n",
        "negative_keyword,added by\n[tin pan],Ann\nclay pot,Bo\n",
    ],
    ids=["titles", "tabs", "statuses", "repeated header", "bulk sheet", "own columns"],
)
def test_report_of_negative_keywords_blocks_only_those(text):
    assert parse_blocklist(text) == (["tin pan"], ["clay pot"])


@pytest.mark.parametrize(
    "row", ["Negative Keyword,tin pan,negativeExact,paused", "Negative Product Targeting,,,enabled"]
)
def test_bulk_sheet_with_no_negative_keyword_in_force_blocks_nothing(row):
    sheet = f"Entity,Keyword Text,Match Type,State\nKeyword,kettle,phrase,enabled\n{row}\n"
    assert parse_blocklist(sheet) == ([], [])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Auszuschließendes Keyword,Kampagne\nTopf,Kessel", "line 1 .* which column"),
        ("saw\npot,Kettles,Phrase match\r\n", "line 2 has a match type"),
        ("Search term,Campaign\npot,Kettles", "line 1 .* which column"),
        ('Title\nKeyword,Campaign\npot,"Kett', "line 3 of the report"),
        ("Campaign,Keyword\nPots, pans,lid", "line 2 .* more cells"),
        ("word\n" * 30 + "Keyword,Campaign\npot,Kettles", "line 31 .* only the report"),
    ],
)
def test_report_that_cannot_be_read_for_sure_is_refused(text, words):
    with pytest.raises(parabel.OptionError, match=words):
        parse_blocklist(text)


def test_argument_is_split_at_commas_and_line_ends():
    assert split_argument('12,18v, 1,000 w,"a, b",\r\n#c') == ["12", "18v", "1,000 w", "a, b", "#c"]
    assert split_argument("[saw, table],[a] b,c") == ["[saw, table]", "[a] b", "c"]


def test_excluded_labels_leave_the_rest_as_they_were(model):
    plain = model.predict(DRILL, k=14)
    excluded = [label.upper() for label in labels_of(plain[0:8:2])]
    assert model.predict(DRILL, exclude_labels=excluded) == plain[1:8:2] + plain[8:]
    assert (
        model.predict(DRILL, exclude_labels={"no such label"}, negative_keywords=[]) == plain[:10]
    )


@pytest.mark.parametrize("n_left", [0, 3, 10, 300])
def test_filtered_request_gets_k_labels_where_k_exist(model, n_left):
    found = dict(model.predict(DRILL, k=20, beam=2))
    left = [
        *[label for label in model.labels if "sofa" in label or "a" not in label][: n_left - 1],
        min(found),
    ]
    left = left[:n_left]
    predictions = model.predict(DRILL, beam=2, exclude_labels=set(model.labels) - set(left))
    assert len(set(labels_of(predictions)) & set(left)) == len(predictions) == min(n_left, 10)
    assert predictions.reason == (None if n_left else "filtered")
    assert predictions == sorted(predictions, key=lambda p: -p.score)
    assert [(p.label, found[p.label]) for p in predictions if p.label in found] == [
        p for p in predictions if p.label in found
    ]


def test_widening_leaves_the_score_of_a_label_that_some_trees_missed(plain_model, pages):
    n_raised = 0
    for text in pages[0][:20]:
        narrow = plain_model.predict(text, beam=1)[-1]
        n_raised += (
            plain_model.predict(text, candidates=[narrow.label])[0].score > 1.01 * narrow.score
        )
        others = set(plain_model.labels) - {narrow.label}
        assert plain_model.predict(text, beam=1, exclude_labels=others) == [narrow]
    assert n_raised


def test_candidates_score_at_least_what_the_beam_gave(model, pages):
    for text in pages[0][:30]:
        found = dict(model.predict(text, k=30))
        scored = dict(model.predict(text, k=30, candidates=list(found)))
        assert scored.keys() == found.keys()
        assert all(scored[label] >= score * (1 - 1e-4) for label, score in found.items())
        assert max(scored.values()) == pytest.approx(max(found.values()), abs=0.02)


def test_candidates_beyond_the_beam_are_ranked_and_unknown_ones_left_out(model):
    predictions = model.predict(
        DRILL, beam=1, candidates=["sofa", "zzz", " drill ", "sofa", "\ud800"]
    )
    assert labels_of(predictions) == ["drill", "sofa"]
    assert predictions.unknown_candidates == ["zzz", "?"]
    assert 0 < predictions[1].score < 0.01
    assert predictions[1] == model.predict(DRILL, beam=1, candidates=["sofa"])[0]
    assert labels_of(
        model.predict(DRILL, candidates=["sofa", "drill"], negative_keywords=["drill"])
    ) == ["sofa"]


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        (DRILL, {"candidates": []}, "filtered"),
        (DRILL, {"candidates": ["zzz"]}, "filtered"),
        (DRILL, {"candidates": ["sofa"], "min_score": 0.5}, "below_min_score"),
        (DRILL, {"negative_keywords": ["drill"], "min_score": 1}, "below_min_score"),
        ("zzz", {"candidates": ["sofa"], "explain": True}, "no_known_features"),
        ("zzz", {}, "no_known_features"),
    ],
)
def test_empty_answer_says_why(text_model, text, options, reason):
    predictions = text_model.predict(text, **options)
    assert (predictions, predictions.reason) == ([], reason)


def test_tail_orders_by_score_over_propensity_and_keeps_the_scores(plain_model, pages):
    counts = {label: sum(label in labels for labels in pages[1]) for label in plain_model.labels}

    def priority(prediction, tail):
        boost = 1 + (np.log(2000) - 1) * 2.5**0.55 * (counts[prediction.label] + 1.5) ** -0.55
        return -prediction.score * boost**tail

    plain = plain_model.predict(DRILL, k=100)
    for tail in (0.3, 1):
        expected = sorted(plain, key=lambda p, tail=tail: priority(p, tail))
        assert plain_model.predict(DRILL, tail=tail) == expected[:10]
    assert expected[:10] != plain[:10]
    strong = [p for p in expected if p.score >= plain[4].score]
    assert plain_model.predict(DRILL, k=5, tail=1, min_score=plain[4].score) == strong


def test_many_rows_take_the_same_controls(text_model, pages):
    texts, options = (
        [*pages[0][:50], "zzz"],
        {"tail": 0.5, "negative_keywords": ["drill"], "min_score": 0.1},
    )
    for text, indices, scores in zip(
        texts, *text_model.predict_many(texts, **options), strict=True
    ):
        found = [(text_model.labels[i], s) for i, s in zip(indices, scores, strict=True) if i >= 0]
        assert found == text_model.predict(text, **options)
    assert text_model.predict_many([], tail=1).indices.shape == (0, 10)


def test_because_follows_the_stored_weights(pages, tmp_path):
    model = parabel.train(pages[0][:300], pages[1][:300], ngrams=1, max_leaf=20)
    model.save(tmp_path / "m")
    twin = NaiveForest(tmp_path / "m")
    idf = twin.arrays["vocabulary.idf"]
    for text in (DRILL, "waterproof hiking boots for women"):
        features = {word: twin.features[word_hash(word) | 1] for word in text.split()}
        for prediction in model.predict(text, explain=True):
            columns = twin.path_columns(model.labels.index(prediction.label))
            gains = {w: idf[f] * twin.weights[f, columns].sum() for w, f in features.items()}
            expected = [
                w
                for w in sorted(gains, key=gains.get, reverse=True)
                if gains[w] > 0.1 * max(gains.values())
            ]
            assert prediction.because == expected


@pytest.mark.parametrize("ngrams", [2, 3])
def test_phrase_that_raises_a_label_credits_each_of_its_words(ngrams):
    texts = ["big hot dog", "dog hot big", "a cat"] * 2
    model = parabel.train(texts, ["1", "2", "3"] * 2, ngrams=ngrams, prune=0.01)
    best = model.predict("a big hot dog", k=1, explain=True)[0]
    assert (best.label, best.because[0], set(best.because)) == ("1", "hot", {"big", "hot", "dog"})


def test_explain_lists_unknown_words_once_and_changes_nothing(text_model, vector_model):
    text = "Zzz cordless ÉÉ drill, zzz 3/9"
    explained = text_model.predict(text, explain=True)
    assert explained == text_model.predict(text)
    assert explained.unknown_words == ["zzz", "éé", "3/9"]
    assert text_model.predict("qqq", explain=True).unknown_words == ["qqq"]
    assert text_model.predict(text).unknown_words is text_model.predict(text)[0].because is None
    with pytest.raises(parabel.OptionError, match="trained on vectors"):
        vector_model.predict(([3], [1.0]), explain=True)


def test_numbered_labels_take_filters_and_candidates(vector_model):
    row = ([3, 7], [1.0, 2.0])
    first, *rest = vector_model.predict(row, k=4)
    assert vector_model.predict(row, k=3, exclude_labels=[first.label]) == rest
    assert labels_of(vector_model.predict(row, candidates=["5", "05", "90", "-1"])) == ["5"]


@pytest.mark.parametrize("option", ["exclude_labels", "negative_keywords", "candidates"])
def test_one_string_is_not_taken_for_a_list_of_letters(text_model, option):
    with pytest.raises(parabel.OptionError, match=option):
        text_model.predict(DRILL, **{option: "drill"})
