"""How a request and its answer are written in `answers.jsonl`."""


def row_of(case):
    row = case.get("row")
    return (row["indices"], row["values"]) if isinstance(row, dict) else row


def ask(model, case):
    found = model.predict(row_of(case), **case["options"])
    return {
        "labels": [p.label for p in found],
        "scores": [float(f"{p.score:.7g}") for p in found],
        "names": [p.name for p in found],
        "because": [p.because for p in found],
        "reason": found.reason,
        "unknown_words": found.unknown_words,
    }


def ask_2(model, case):
    """With what version 2 adds to an answer."""
    found = model.predict(case.get("row"), **case["options"])
    return ask(model, case) | {
        "found_by": [p.found_by for p in found],
        "fields": [p.fields for p in found],
        "read_as": found.read_as,
    }
