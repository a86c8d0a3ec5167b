"""Each line of Annif's corpus is a row, but for a header, and its labels are in that line."""

from tests.trainer.readers.outcomes import label_sets, lines_of, read_or_refuse

QUICK_RUNS = 200


def seeds():
    return [
        b"red shoes, 5\t<http://example.org/a> <a:2>\nhat <b>\t<a:2>\tchecked\ncap\t\n",
        b'Title\tSubjects\r\n<a:1>\tswapped\r\nspaced <a:1>,<a:2>\r\nbare\t"a:1; b:2"\r\n',
    ]


def check(data):
    if dataset := read_or_refuse("a.tsv", data, format="annif"):
        lines = [line for line in lines_of(data) if line.strip()]
        assert len(lines) - dataset.n_rows in (0, 1)
        for line, labels in zip(reversed(lines), reversed(label_sets(dataset)), strict=False):
            assert all(label in line for label in labels)
