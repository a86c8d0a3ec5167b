"""A long run of mixed requests and swaps, in which nothing may grow and no request may be lost."""

import asyncio
import itertools
import json
import random
import statistics
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
import psutil

import parabel
from benchmarks.client import Client, Outcome, get, post, until
from benchmarks.pages import docs_parser, publish, table
from loadtests.pages import make_pages
from loadtests.servers import PARABEL, running
from model_store.store import changes
from model_store.store.catalogues import undo_catalogue
from parabel.catalogues import StoreEditor, recompiler
from trainer.catalogue.options import CatalogueOptions

N_CONNECTIONS, N_MODELS, N_PAGES = 4, 3, 5000
A_ROUND = 200  # requests, during which the model changes once, and the catalogue twice
PAUSE_SECONDS = 0.04  # after each reply, so there are under 100 requests a second
# How far each may rise. The allocators keep a few megabytes and a few arenas in hand.
ALLOWED = {"private MB": 8, "open files": 1, "threads": 1, "mappings": 8}

_SHARES = {
    "json": 28, "msgpack": 15, "html": 6, "controls": 10, "batch": 4, "v2": 6, "large": 3,
    "targeted": 12, "bad": 8, "dropped": 6, "get": 2,
}  # fmt: skip
_BAD_BODIES = [(b'{"text": ', 400), (b'{"k": 0}', 422), (b'{"text": "a", "model": "b"}', 404)]
_LARGE_BYTES = 100_000  # past what a worker decodes itself
_REPLY_SECONDS, _N_REMEMBERED = 120, 12

Row = dict[str, Any]
Ids = tuple[str, str | None]  # of a model and its catalogue
Samples = dict[str, list[tuple[float, ...]]]  # of each process, in the order of `ALLOWED`


class Case(NamedTuple):
    kind: str
    request: bytes
    rows: Sequence[Row] = ()  # that the reply must rank
    status: int = 200


@dataclass
class Findings:
    sent: Counter[str] = field(default_factory=Counter)
    n_changes: int = 0
    n_catalogue_changes: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    samples: Samples = field(default_factory=lambda: defaultdict(list))


def make_case(kind: str, texts: list[str], chance: random.Random) -> Case:
    """Each is new, so that any cache of requests would keep filling."""
    some = [f"{text} {chance.getrandbits(32)}" for text in chance.sample(texts, 24)]
    row: Row = {"text": some[0], "k": chance.randint(1, 40)}
    match kind:
        case "msgpack":
            typed = b"\r\ncontent-type: application/vnd.msgpack\r\n"
            return Case(kind, post(msgpack.packb(row)).replace(b"\r\n", typed, 1), [row])
        case "batch":
            rows = [row | {"text": text} for text in some]
            return Case(kind, _post({"requests": rows}, "/predict/batch"), rows)
        case "v2":
            tensor = {"name": "text", "shape": [3], "datatype": "BYTES", "data": some[:3]}
            body = {"inputs": [tensor], "parameters": {"k": row["k"]}}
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
    return Case(kind, _post(row), [row])


def _post(body: object, path: str = "/predict") -> bytes:
    return post(json.dumps(body).encode(), path)


def rankings_of(kind: str, body: bytes) -> tuple[Ids, list[list[tuple[str, float]]]]:
    """What a reply names, and the labels and scores of each row."""
    reply = msgpack.unpackb(body) if kind == "msgpack" else json.loads(body)
    if kind == "v2":
        labels, scores = reply["outputs"]
        pairs, k = list(zip(labels["data"], scores["data"], strict=True)), labels["shape"][1]
        rows = [pairs[start : start + k] for start in range(0, len(pairs), k)]
        ids = reply["model_version"], reply["parameters"]["catalogue_id"]
        return ids, [[pair for pair in row if pair[0]] for row in rows]
    results = reply.get("results", [reply])
    return (reply["model_id"], reply["catalogue_id"]), [
        [(p["label"], p["score"]) for p in r["predictions"]] for r in results
    ]


def check(case: Case, outcome: Outcome, models: dict[Ids, parabel.Model], found: Findings) -> None:
    if outcome.status != case.status:
        found.faults[f"a `{case.kind}` request got status {outcome.status}"] += 1
    elif case.rows:
        ids, rankings = rankings_of(case.kind, outcome.body)
        for row, ranking in zip(case.rows, rankings, strict=True):
            options = {name: value for name, value in row.items() if name != "text"}
            expected = models[ids].predict(row.get("text"), **options)
            if ranking != [(each.label, each.score) for each in expected]:
                found.faults[
                    f"a `{case.kind}` reply differs from the model and catalogue that it names"
                ] += 1


async def send_all(
    port: int, cases: Iterator[Case], on_reply: Callable[[Case, Outcome], None], pause: float
) -> None:
    client = Client(port)
    for case in cases:
        if case.kind == "dropped":
            _, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(case.request)
            writer.close()
            await writer.wait_closed()
        else:
            on_reply(case, await asyncio.wait_for(client.send(case.request), _REPLY_SECONDS))
        await asyncio.sleep(pause)
    client.close()


def take_sample(supervisor: psutil.Process, samples: Samples) -> None:
    processes = {"supervisor": supervisor}
    for i, worker in enumerate(supervisor.children(), 1):
        processes[f"worker {i}"] = worker
        processes |= {f"decoder {i}.{j}": each for j, each in enumerate(worker.children(), 1)}
    for name, process in processes.items():
        megabytes, mappings = process.memory_full_info().uss / 1e6, process.memory_maps(False)
        samples[name].append((megabytes, process.num_fds(), process.num_threads(), len(mappings)))


def early_and_late(samples: list[tuple[float, ...]]) -> Iterator[tuple[str, float, float]]:
    """The medians of the second quarter and of the last. In the first, things fill up."""
    quarter = -(-len(samples) // 4)
    for name, values in zip(ALLOWED, zip(*samples, strict=True), strict=True):
        early = values[len(samples) // 4 :][:quarter]
        yield name, statistics.median(early), statistics.median(values[-quarter:])


def growths(samples: Samples) -> list[str]:
    return [
        f"the {name} of {process} rose from {early:g} to {late:g}"
        for process, own in samples.items()
        for name, early, late in early_and_late(own)
        if late - early > ALLOWED[name]
    ]


class _Changer:
    """Synthetic changes of a store's catalogue, in turn: a whole one, new bids and ads, a removal,
    more bids and ads, and an undo.
    """

    def __init__(self, store: Path, texts: list[str]) -> None:
        self._store, self._texts, self._chance = store, texts, random.Random(1)

    def change(self, turn: int) -> None:
        editor = StoreEditor(self._store, CatalogueOptions(), 1, True, lambda: None)
        model, chance, step = parabel.load(self._store), self._chance, turn % 5
        labels = model.labels[: model.info["n_labels"]]
        some = chance.sample(labels, len(labels) if step == 0 else len(labels) // 10)
        ads = [{"label": label} for label in some]
        ads += ({"label": f"new{i}", "name": chance.choice(self._texts)} for i in range(20))
        more = ({"bid": chance.random(), "owner": f"o{chance.randrange(9)}"} for _ in ads)
        path = self._store.with_name("ads.jsonl")
        path.write_text("".join(json.dumps(ad | next(more)) + "\n" for ad in ads))
        with warnings.catch_warnings(action="ignore"):  # of labels that are gone already
            if step == 4:
                undo_catalogue(self._store, recompiler(1))
            else:
                (editor.set, editor.upsert, editor.remove, editor.upsert)[step](path)


async def soak(
    files: list[Path], store: Path, goes_on: Callable[[], bool], pause: float = PAUSE_SECONDS
) -> Findings:
    """Rounds of requests, with a sample after each. Every third change of model is a rollback."""
    texts = [text for text, _ in make_pages(N_PAGES, seed=1)]
    chance, found, turns = random.Random(0), Findings(), itertools.cycle(files)
    models: dict[Ids, parabel.Model] = {}
    changer, unchecked = _Changer(store, texts), list[tuple[Case, Outcome]]()

    def remember() -> None:
        model = parabel.load(store)
        models[model.model_id, model.catalogue_id] = model
        for ids in list(models)[:-_N_REMEMBERED]:
            del models[ids]

    def change_store() -> None:
        if found.n_changes % 3 == 2:
            changes.rollback(store, recompile=recompiler(1))
        else:
            changes.publish(next(turns), store, keep=2, recompile=recompiler(1))
        found.n_changes += 1
        remember()
        for _ in range(2):
            changer.change(found.n_catalogue_changes)
            found.n_catalogue_changes += 1
            remember()

    def on_reply(case: Case, outcome: Outcome) -> None:
        unchecked.append((case, outcome))  # a reply may come before its catalogue is remembered

    change_store()
    # On a busy machine, a request that waits its turn is not lost.
    with running([*PARABEL, "serve", store, "--workers", 2, "--max-wait", 60]) as server:
        while goes_on():
            kinds = chance.choices(list(_SHARES), list(_SHARES.values()), k=A_ROUND)
            found.sent.update(kinds)
            cases = (make_case(kind, texts, chance) for kind in kinds)
            senders = (send_all(server.port, cases, on_reply, pause) for _ in range(N_CONNECTIONS))
            await asyncio.gather(asyncio.to_thread(change_store), *senders)
            while unchecked:
                check(*unchecked.pop(), models, found)
            await asyncio.sleep(10 * pause)  # for the server to close its ends
            take_sample(psutil.Process(server.process.pid), found.samples)
        lines = map(json.loads, server.log.read_text().splitlines())
        found.faults.update(f"logged: {x['message']}" for x in lines if x["level"] != "info")
    return found


def report(found: Findings, minutes: float) -> str:
    rows = [
        [process, *(f"{early:.0f} → {late:.0f}" for _, early, late in early_and_late(samples))]
        for process, samples in found.samples.items()
    ]
    return (
        f"In {minutes:g} minutes: {found.sent.total():,} requests, of which the client dropped "
        f"{found.sent['dropped']:,}; {found.n_changes:,} changes of model, and "
        f"{found.n_catalogue_changes:,} of catalogue. Requests lost, "
        f"wrong replies and errors logged: {found.faults.total():,}.\n\n"
    ) + table([["second quarter → last", *ALLOWED], *rows])


def main() -> None:
    parser = docs_parser(__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="parabel-bench-") as name:
        files = [Path(name, f"{seed}.parabel") for seed in range(N_MODELS)]
        for seed, file in enumerate(files):
            parabel.train(*map(list, zip(*make_pages(N_PAGES, seed), strict=True))).save(file)
        found = asyncio.run(soak(files, Path(name, "store"), until(60 * arguments.minutes)))
    publish({"soak": report(found, arguments.minutes)}, arguments.docs)
    faults = [f"{fault} ({count:,})" for fault, count in found.faults.items()]
    sys.exit("\n".join(faults + growths(found.samples)) or None)


if __name__ == "__main__":
    main()
