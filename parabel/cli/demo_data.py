"""What the demo's synthetic shop sells: products, their titles, and the queries that seek them.

Every brand is made up. A few products and brands are the most common, as in a real shop.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")


class _Department(NamedTuple):
    """Each field is a list, separated by commas. A slash separates the names of one product."""

    brands: str
    products: str
    kinds: str
    variants: str
    extras: str


_DEPARTMENTS = (
    _Department(
        "Torvex, Brakkon, Ironquill, Duravolt, Kestram, Norvane, Ampforge, Gritwell",
        "drill/drill driver, circular saw/power saw, impact driver, angle grinder/disc grinder, "
        "sander/orbital sander, jigsaw, nail gun/nailer, leaf blower, chainsaw, "
        "hedge trimmer/hedge cutter, lawn mower/grass cutter, pressure washer/power washer",
        "cordless, brushless, compact, heavy duty, electric, professional, lightweight",
        "18v, 12v, 20v, 40v, 24v, 36v",
        "with battery, with battery and charger, tool only, kit with case, 3 year warranty",
    ),
    _Department(
        "Fellstride, Ombrio, Trailwyn, Larkmoor, Veloura, Northquay, Pinebrae, Solvarra",
        "hiking boots/walking boots, running shoes/trainers, rain jacket/raincoat, "
        "fleece jacket, sandals, winter coat/parka, gloves, hiking socks, leggings/tights, "
        "hoodie/hooded sweatshirt, snow boots, backpack/rucksack",
        "waterproof, breathable, insulated, lightweight, black, recycled, reflective",
        "for women, for men, for kids, for girls, for boys, unisex",
        "new season, all sizes, free returns, for trail and town, in five colours",
    ),
    _Department(
        "Brewlane, Cucinora, Hearthwick, Ketterly, Savorin, Mezzaluce, Ovenna, Panmere",
        "espresso machine/coffee maker, blender/smoothie maker, air fryer, toaster, "
        "kettle/water boiler, stand mixer/dough mixer, slow cooker, rice cooker, microwave, "
        "food processor/chopper, juicer, coffee grinder",
        "stainless steel, digital, retro, programmable, quiet, black, white",
        "small, large, family size, mini, 1000w, 1500w",
        "dishwasher safe, with timer, with recipe book, easy clean, 2 year warranty",
    ),
    _Department(
        "Auralith, Pixelmere, Voltiq, Sonavo, Lumetrix, Quorra, Nexbyte, Tessaly",
        "headphones/headset, earbuds/earphones, speaker, keyboard, mouse, webcam/web camera, "
        "microphone/mic, soundbar, phone charger, projector, game controller/gamepad, printer",
        "wireless, bluetooth, portable, usb c, gaming, rechargeable, smart",
        "for laptop, for tv, for travel, for office, for pc, for phone",
        "latest model, with cable, plug and play, next day delivery, refurbished",
    ),
    _Department(
        "Oakhollow, Linnea Row, Casavell, Dwellory, Marlowick, Nestra, Elmstow, Haventon",
        "sofa/couch, dining table, office chair/desk chair, bookcase/bookshelf, bed frame, "
        "coffee table, wardrobe/closet, desk, nightstand/bedside table, bar stool, bench, "
        "tv stand/media unit",
        "modern, rustic, folding, industrial, vintage, narrow, corner",
        "oak, walnut, metal, grey, pine, bamboo",
        "easy assembly, with storage, free delivery, set of 2, for small spaces",
    ),
)
_QUERIES = (
    "{product}", "{kind} {product}", "{brand} {product}", "{varied}", "{kind} {varied}",
    "{brand} {kind} {product}", "{brand} {varied}", "best {kind} {product}", "{product} sale",
)  # fmt: skip


class Product(NamedTuple):
    brand: str
    names: str  # with a slash between them
    kind: str
    variant: str
    extra: str


def make_product(rng: random.Random) -> Product:
    return Product._make(_popular(items.split(", "), rng) for items in rng.choice(_DEPARTMENTS))


def make_title(product: Product, rng: random.Random) -> str:
    brand, names, kind, variant, extra = product
    code = f"{rng.choice('ACDKMRX')}{rng.randrange(100, 1000)}"
    described = f"{kind} {_vary(rng.choice(names.split('/')), variant)}"
    return f"{brand} {code} {described.title()}, {extra}"


def make_query(product: Product, rng: random.Random) -> str:
    name = _popular(product.names.split("/"), rng)
    brand, varied = product.brand.lower(), _vary(name, product.variant)
    return _popular(_QUERIES, rng).format(
        product=name, brand=brand, kind=product.kind, varied=varied
    )


def _vary(product: str, variant: str) -> str:
    return f"{product} {variant}" if variant.startswith("for ") else f"{variant} {product}"


def _popular(items: Sequence[Item], rng: random.Random) -> Item:
    """One item, the earlier ones more often."""
    return rng.choices(items, [1 / (rank + 2) for rank in range(len(items))])[0]
