"""Writes Intel HEX."""

DATA, END, UPPER_ADDRESS = 0, 1, 4
LINE_BYTES = 16
SEGMENT_BYTES = 0x10000


def intel_hex(origin: int, contents: bytes) -> str:
    records, upper, offset = [], None, 0
    while offset < len(contents):
        segment, address = divmod(origin + offset, SEGMENT_BYTES)
        if segment != upper:
            records.append(_record(UPPER_ADDRESS, 0, segment.to_bytes(2)))
            upper = segment
        length = LINE_BYTES - address % LINE_BYTES
        records.append(_record(DATA, address, contents[offset : offset + length]))
        offset += length
    return "".join([*records, _record(END, 0, b"")])


def _record(kind: int, address: int, data: bytes) -> str:
    fields = bytes([len(data), *address.to_bytes(2), kind, *data])
    return f":{fields.hex().upper()}{-sum(fields) % 256:02X}\n"
