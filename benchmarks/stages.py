"""The time of each stage, from reading to the reply, so that a change can be judged in seconds."""

import itertools
import tempfile
import time
from pathlib import Path

from benchmarks.data import Pair, chosen_pairs, data_parser
from benchmarks.measure import median_time
from benchmarks.pages import table
from model_store.model.model_file import open_model
from parabel.training import train_file
from service.engine.answers import Answer
from service.engine.options import SearchOptions
from service.engine.predictor import Predictor
from service.http.encodings import JSON
from service.http.messages import make_reply
from service.http.routes.predict import decode_request
from trainer.readers.data import GivenData
from trainer.readers.files import read_file
from trainer.readers.options import ReadOptions

_N_REPLIES = 5000


def time_training(
    data: Path, label_file: Path | None, path: Path, threads: int
) -> dict[str, float]:
    """Each stage's seconds. A stage lasts until the next is first reported."""
    began: dict[str, float] = {}

    def progress(stage: str, _: float = 0.0) -> None:
        began.setdefault(stage.lower(), time.perf_counter())

    progress("reading")
    trained = train_file(GivenData(data, None, None, {}), label_file, {}, threads, progress)
    progress("end")
    trained.file.save(path)
    return {a: began[b] - began[a] for a, b in itertools.pairwise(began)}


def make_replies(predictor: Predictor) -> None:
    """What a request costs around its search: decoding, ten labels' strings, and encoding."""
    labels, body = predictor.model.contents.labels, b'{"text": "cordless drill 18v", "k": 10}'
    for i in range(_N_REPLIES):
        decode_request(body, JSON, 1)
        names = labels.spell([(i + 997 * rank) % len(labels) for rank in range(10)])
        JSON.encode(make_reply("default", "", None, Answer(names, [1 / 3] * 10, None, 1 / 3)))


def time_stages(pair: Pair, threads: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory(prefix="parabel-bench-") as name:
        path = Path(name, "model")
        time_training(pair.test, pair.label_file, path, threads)  # so that no compile is timed
        seconds = time_training(pair.train, pair.label_file, path, threads)
        open_model(path)
        seconds["loading"], model = median_time(open_model, path)
    predictor, test = Predictor(model), read_file(pair.test, ReadOptions())
    predictor.warm_up()
    search, _ = median_time(predictor.predict_many, test.rows, SearchOptions())
    reply, _ = median_time(make_replies, predictor)
    return {f"{stage}, s": f"{value:.3f}" for stage, value in seconds.items()} | {
        "search, µs": f"{1e6 * search / test.n_rows:.1f}",
        "reply, µs": f"{1e6 * reply / _N_REPLIES:.1f}",
    }


def main() -> None:
    parser = data_parser(__doc__, docs=False)
    parser.add_argument("--threads", type=int, default=2, help="for training")
    arguments = parser.parse_args()
    pairs = chosen_pairs(arguments, ["products"])
    times = {pair.name: time_stages(pair, arguments.threads) for pair in pairs}
    rows = ([name, *stages.values()] for name, stages in times.items())
    print(table([["set", *times[pairs[0].name]], *rows]))


if __name__ == "__main__":
    main()
