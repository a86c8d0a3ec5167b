"""The soak's requests, and what their replies say."""

import json
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgpack

from benchmarks.client import get, post

SHARES = {
    "json": 28, "msgpack": 15, "html": 6, "controls": 10, "batch": 4, "v2": 6, "large": 3,
    "targeted": 12, "bad": 8, "dropped": 6, "get": 2,
}  # fmt: skip
_BAD_BODIES = [(b'{"text": ', 400), (b'{"k": 0}', 422), (b'{"text": "a", "model": "b"}', 404)]
_LARGE_BYTES = 100_000  # past what a worker decodes itself

Row = dict[str, Any]
Ids = tuple[str, str | None]  # of a model and its catalogue
Ranking = list[tuple[str, float]]


class Case(NamedTuple):
    kind: str
    request: bytes
    rows: Sequence[Row] = ()  # that the reply must rank
    status: int = 200


def make_case(kind: str, texts: list[str], chance: random.Random) -> Case:
    """Most are new, so that any cache of requests would keep filling."""
    some = [f"{text} {chance.getrandbits(32)}" for text in chance.sample(texts, 24)]
    row: Row = {"text": some[0], "k": chance.randint(1, 40)}
    routing = {"key": f"user{chance.randrange(1000)}"} if chance.random() < 0.5 else {}
    if chance.random() < 0.3:
        row["text"] = chance.choice(texts)  # as the click memory has it
    match kind:
        case "msgpack":
            typed = b"\r\ncontent-type: application/vnd.msgpack\r\n"
            return Case(kind, post(msgpack.packb(row | routing)).replace(b"\r\n", typed, 1), [row])
        case "batch":
            rows = [row | {"text": text} for text in some]
            return Case(kind, _post({"requests": rows} | routing, "/predict/batch"), rows)
        case "v2":
            tensor = {"name": "text", "shape": [3], "datatype": "BYTES", "data": some[:3]}
            body = {"inputs": [tensor], "parameters": {"k": row["k"]} | routing}
            rows = [row | {"text": text} for text in some[:3]]
            return Case(kind, _post(body, "/v2/models/default/infer"), rows)
        case "bad":
            bad, status = chance.choice(_BAD_BODIES)
            return Case(kind, post(bad.ljust(chance.choice([0, _LARGE_BYTES]))), status=status)
        case "dropped":
            whole = make_case(chance.choice(["json", "batch", "large"]), texts, chance).request
            return Case(kind, whole[: chance.choice([20, len(whole) - 5, len(whole)])])
        case "get":
            return Case(kind, get(chance.choice(["/metrics", "/metrics", "/models", "/readyz"])))
        case "html":
            row = {"html": f"<title>{some[0]}</title><script>a<b</script><p>{some[1]}"}
        case "large":
            row["text"] = " ".join(some * 40).ljust(_LARGE_BYTES)
        case "targeted":
            where = {"bid": {"$gte": chance.random()}, "owner": {"$ne": f"o{chance.randrange(9)}"}}
            controls = {"where": where, "boost_by": "bid", "max_per": {"owner": 2}}
            row |= [*chance.sample(sorted(controls.items()), 2), ("fields", ["bid"])]
        case "controls":
            words = " ".join(some[:2]).split()
            controls = {
                "negative_keywords": [word for word in words if word.isalnum()][1::3],
                "exclude_labels": some[:4], "candidates": words, "tail": chance.random(),
                "explain": True, "beam": chance.randint(1, 200),
            }  # fmt: skip
            row |= chance.sample(sorted(controls.items()), 2)
    return Case(kind, _post(row | routing), [row])


def _post(body: object, path: str = "/predict") -> bytes:
    return post(json.dumps(body).encode(), path)


def rankings_of(kind: str, body: bytes) -> tuple[Ids, list[Ranking]]:
    """What a reply names, and the labels and scores of each row."""
    reply = msgpack.unpackb(body) if kind == "msgpack" else json.loads(body)
    if kind == "v2":
        labels, scores = reply["outputs"]
        pairs, k = list(zip(labels["data"], scores["data"], strict=True)), labels["shape"][1]
        rows = [pairs[start : start + k] for start in range(0, len(pairs), k)]
        ids = reply["model_version"], reply["parameters"]["catalogue_id"]
        return ids, [[pair for pair in row if pair[0]] for row in rows]
    results = reply.get("results", [reply])
    return ids_of(reply), list(map(ranking_of, results))


def ids_of(reply: Row) -> Ids:
    return reply["model_id"], reply["catalogue_id"]


def ranking_of(result: Row) -> Ranking:
    return [(each["label"], each["score"]) for each in result["predictions"]]
