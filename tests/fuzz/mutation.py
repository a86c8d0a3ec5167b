"""A seeded stand-in for the fuzzer, quick enough for every test run."""

import random

EDGES = b"\x00\x01\x7f\x80\xff\n\r\t \"',:;<>[]{}-.09e"


def mutants(seeds, count):
    """`count` inputs, each a seed with a few bytes changed, dropped, repeated or borrowed."""
    chance = random.Random(0)
    for _ in range(count):
        data = bytearray(chance.choice(seeds))
        for _ in range(chance.randint(1, 4)):
            at, size = chance.randint(0, len(data)), chance.choice([1, 1, 2, 4, 8, 32])
            other = chance.choice(seeds)
            start = chance.randint(0, len(other))
            data[at : at + size] = chance.choice(
                [
                    b"",
                    chance.randbytes(size),
                    bytes([chance.choice(EDGES)]) * size,
                    data[at : at + size] * 2,
                    other[start : start + size],
                ]
            )
        yield bytes(data)
