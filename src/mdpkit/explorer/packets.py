"""The one wire format: a JSON header's length, the header, and then the arrays that it points to.

`static/packet.js` is the other end.
"""

import json
import math
from typing import Any

import numpy as np

from ..model import ModelError

_LENGTH_BYTES = 4
# JavaScript can view an array in place only if it starts at a multiple of its item's size.
_ALIGNMENT = 8
_TYPES = {name: np.dtype(name) for name in ("uint8", "int8", "int32", "float32", "float64")}


def pack(message: dict[str, Any]) -> bytes:
    body = bytearray()
    places: dict[int, dict[str, Any]] = {}  # by identity, so that an array is sent only once

    def plain(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: plain(value) for key, value in item.items()}
        if isinstance(item, list | tuple):
            return [plain(each) for each in item]
        if isinstance(item, float) and not math.isfinite(item):
            return {"$number": json.dumps(item)}
        if isinstance(item, np.ndarray):
            place = {"$array": item.dtype.name, "offset": len(body), "length": item.size}
            if places.setdefault(id(item), place) is place:
                body.extend(item.tobytes())
                body.extend(bytes(-len(body) % _ALIGNMENT))
            return places[id(item)]
        return item

    header = json.dumps(plain(message), separators=(",", ":")).encode()
    header += b" " * (-(_LENGTH_BYTES + len(header)) % _ALIGNMENT)
    return b"".join([len(header).to_bytes(_LENGTH_BYTES, "little"), header, body])


def unpack(packet: bytes) -> dict[str, Any]:
    end = _LENGTH_BYTES + int.from_bytes(packet[:_LENGTH_BYTES], "little")

    def revive(item: dict[str, Any]) -> Any:
        if "$number" in item:
            return float(item["$number"])
        if "$array" in item:
            return np.frombuffer(
                packet, _TYPES[item["$array"]], item["length"], end + item["offset"]
            )
        return item

    try:
        return dict(json.loads(packet[_LENGTH_BYTES:end], object_hook=revive))
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise ModelError("The request is not in the explorer's format. Reload the page.") from None
