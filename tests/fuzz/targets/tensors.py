"""A request of the Open Inference Protocol is refused, or gives as many rows as its shape says.

An input is the JSON, and then perhaps a line break and binary tensors.
"""

import json
import struct

from model_store.errors import ParabelError
from service.http.encodings import JSON
from service.http.errors import RefusalError
from service.http.routes.infer import InferRoute
from service.http.routes.route import Exchange

ROUTE = InferRoute(max_batch=3, max_filter=3)


def seeds():
    def seed(name, datatype, shape, data):
        tensor = {"name": name, "datatype": datatype, "shape": shape}
        if isinstance(data, bytes):
            tensor["parameters"] = {"binary_data_size": len(data)}
            return json.dumps({"inputs": [tensor]}).encode() + b"\n" + data
        rest = {"id": "1", "parameters": {"k": 2}, "outputs": [{"name": "labels"}]}
        return json.dumps({"inputs": [tensor | {"data": data}], **rest}).encode()

    return [
        seed("text", "BYTES", [2], ["drill", "é"]),
        seed("html", "BYTES", [1, 1], [["<p>saw"]]),
        seed("text", "BYTES", [2], b"\1\0\0\0a\2\0\0\0\xc3\xa9"),
        seed("vector", "FP32", [2, 2], [[1, 2], [3, 0.5]]),
        seed("vector", "FP16", [1, 2], struct.pack("<2e", 1, 2)),
    ]


def check(data):
    head, parting, binary = data.partition(b"\n")
    headers = {b"inference-header-content-length": b"%d" % len(head)} if parting else {}
    try:
        call = ROUTE.read(head + binary, Exchange("/v2/models/a/infer", headers, JSON, JSON))
    except (RefusalError, ParabelError) as error:
        JSON.encode(str(error))
        return
    JSON.encode(call.id)
    shape = json.loads(head)["inputs"][0]["shape"]
    assert len(call.requests) == shape[0]
    assert all(row.vector is None or len(row.vector) == shape[1] for row in call.requests)
