"""The files of the demo's synthetic shop, as an ad team would export them."""

import csv
import io
import random
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from model_store.disk.atomic import atomic_write
from parabel.cli.demo_data import Product, make_product, make_query, make_title

CLICKS, TODAY, ADS, NEW_ADS = FILES = "clicks.csv", "today.csv", "ads.csv", "new-ads.csv"
N_ADS, N_DAYS, CLICKS_A_DAY = 4000, 14, 2500
# Its name has words that no click and no other ad has.
NEW_AD = "ad9999", "Frostvane F200 Snowthrower, two stage", "Frostvane", "us|ca", 1.25, "true"
# A request's fields for the ads that are in stock in Mexico, in order of score times bid.
TARGETING = {"where": {"markets": "mx", "in_stock": True}, "boost_by": "bid"}

_FIRST_DAY = datetime(2026, 3, 1)
_MARKETS, _IN_STOCK = {"us": 0.85, "ca": 0.5, "mx": 0.3}, 0.9  # the chance of each
_AD_COLUMNS = "label", "name", "advertiser", "markets", "bid", "in_stock"
_CLICK_COLUMNS = "time", "text", "label"


class _Ad(NamedTuple):
    label: str
    product: Product
    appeal: float  # its clicks are in proportion to this
    cells: Sequence[object]  # of the other `_AD_COLUMNS`


def write_shop(folder: Path) -> None:
    """Write the `FILES`, which are the same each time."""
    ads, rng = _make_ads(), random.Random(1)
    days = [_make_day(ads, day, rng) for day in range(N_DAYS + 1)]
    _write(folder / CLICKS, _CLICK_COLUMNS, (click for day in days[:-1] for click in day))
    _write(folder / TODAY, _CLICK_COLUMNS, days[-1])
    _write(folder / ADS, _AD_COLUMNS, ((ad.label, *ad.cells) for ad in ads))
    _write(folder / NEW_ADS, _AD_COLUMNS, [NEW_AD])


def make_queries(n_queries: int) -> list[str]:
    """Queries such as the shop's customers type."""
    rng = random.Random(2)
    return [make_query(make_product(rng), rng) for _ in range(n_queries)]


def _make_ads() -> list[_Ad]:
    rng, ads = random.Random(0), []
    for number in range(1, N_ADS + 1):
        name = make_title(product := make_product(rng), rng)
        markets = [market for market, chance in _MARKETS.items() if rng.random() < chance]
        bid, in_stock = round(rng.lognormvariate(-0.5, 0.6), 2), rng.random() < _IN_STOCK
        cells = name, product.brand, "|".join(markets or ["us"]), bid, str(in_stock).lower()
        ads.append(_Ad(f"ad{number:04}", product, rng.lognormvariate(0, 2), cells))
    return ads


def _make_day(ads: list[_Ad], day: int, rng: random.Random) -> Iterator[tuple[datetime, str, str]]:
    seconds = sorted(rng.randrange(24 * 3600) for _ in range(CLICKS_A_DAY))
    clicked = rng.choices(ads, [ad.appeal for ad in ads], k=CLICKS_A_DAY)
    for second, ad in zip(seconds, clicked, strict=True):
        yield _FIRST_DAY + timedelta(day, second), make_query(ad.product, rng), ad.label


def _write(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *rows])
    with atomic_write(path, sync=False) as file:
        file.write(text.getvalue().encode())
