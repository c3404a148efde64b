"""Writes recordings and digests chunk by chunk, as formats/wire/recording.proto describes them."""

import struct
import zlib

from made import field, varint

RECORDING_MAGIC = b"\x89SDREC\r\n"


def zigzag(number):
    return number << 1 ^ number >> 63


def frame(plain):
    packed = zlib.compress(plain)
    lengths = struct.pack("<II", len(packed), len(plain))
    return lengths + struct.pack("<I", zlib.crc32(lengths + packed)) + packed


def chunks_of(content):
    """The plain bytes of each chunk of a recording or digest."""
    at = 12
    while at < len(content):
        [length] = struct.unpack_from("<I", content, at)
        yield zlib.decompress(content[at + 12 : at + 12 + length])
        at += 12 + length


def message(number, *values):
    """A message whose fields are numbers, counted from 1."""
    return field(number, b"".join(field(n, value) for n, value in enumerate(values, 1)))


def column(number, values):
    return field(number, b"".join(map(varint, values)))


def differences(values, before):
    return [zigzag(value - earlier) for value, earlier in zip(values, [0, *before])]


class Recording:
    """Its methods return events, which `save` writes in any order and any chunks."""

    def __init__(self):
        self.strings, self.shapes = {}, {}

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings) + 1)

    def work(self, name, start, end, correlation, stream=7, graph=0, node=0):
        """A kernel, or a copy on the device if `name` is None."""
        kind = (0, self.string(name), 8) if name else (1, 0, 4096)
        shape = (*kind, 0, stream, 0 if name else 3, 0, graph, node)
        return "work", (self.shapes.setdefault(shape, len(self.shapes)), start, end, correlation)

    def launch(self, time, correlation, thread):
        return "launch", (time, correlation, thread)

    def member(self, rank, size, thread):
        return "bytes", message(11, 77, size, zigzag(rank), 0, thread)

    def call(self, stage, group, function, rank, size):
        return "bytes", message(12, stage, group, self.string(function), 77, zigzag(rank), 2 * size)

    def span(self, group, thread, end, duration, graph=0, first_node=0, nodes=0):
        return "bytes", message(13, group, thread, end, zigzag(duration), graph, first_node, nodes)

    def step(self, number, begin, end, thread):
        return "bytes", message(14, 0, zigzag(number), begin, end - begin, thread)

    def fact(self, name, value):
        return "bytes", message(17, self.string(name), self.string(value))

    def scope(self, kind, number, time, name, thread, duration=0):
        """The edge of a scope. One with the number 0 is a whole call of CUDA."""
        return "bytes", message(19, kind, number, time, self.string(name), thread, duration)

    def save(self, path, chunks):
        head = b"".join(field(2, text) for text in self.strings)
        head += b"".join(message(3, *shape) for shape in self.shapes)
        plains = [head, *map(self.encode, chunks), field(18, 1)]
        path.write_bytes(RECORDING_MAGIC + struct.pack("<I", 1) + b"".join(map(frame, plains)))
        return path

    @staticmethod
    def encode(events):
        plain = b"".join(value for kind, value in events if kind == "bytes")
        if work := [value for kind, value in events if kind == "work"]:
            shapes, starts, ends, ids = zip(*work)
            plain += column(4, shapes) + column(5, differences(starts, ends))
            plain += column(6, [end - start for start, end in zip(starts, ends)])
            plain += column(7, differences(ids, ids))
        if launches := [value for kind, value in events if kind == "launch"]:
            times, ids, threads = zip(*launches)
            for number, values in (8, ids), (9, times), (10, threads):
                plain += column(number, differences(values, values))
        return plain
