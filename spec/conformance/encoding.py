"""Primitives, plain values, indexes, schemas and fields."""
import io
import re
import struct
from collections import namedtuple
from decimal import Decimal

Ref = namedtuple("Ref", "tag id")
Type = namedtuple("Type", "kind optional low step of", defaults=(False, None, None, None))
Field = namedtuple("Field", "name type words", defaults=((),))
ENTITY, PLAYER = 7, 8
AXES = {"vec2": 2, "vec3": 3}


def uint(n):
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + uint(n >> 7)


def zigzag(n):
    return n << 1 ^ n >> 63


def blob(data):
    data = data.encode() if isinstance(data, str) else data
    return uint(len(data)) + data


def plain(value):
    match value:
        case None: return b"\0"
        case bool(): return bytes([1 + value])
        case int(): return b"\3" + uint(zigzag(value))
        case float(): return b"\4" + struct.pack("<d", value)
        case str() | bytes(): return b"\5" + blob(value)
        case Ref(): return bytes([value.tag]) + uint(value.id)
        case list(): return b"\6" + uint(len(value)) + b"".join(map(plain, value)) + b"\0"
        case dict(): return b"\6\0" + b"".join(plain(k) + plain(v) for k, v in value.items()) + b"\0"


class Reader(io.BytesIO):
    def more(self):
        return self.tell() < len(self.getbuffer())

    def take(self, size):
        data = self.read(size)
        assert len(data) == size, "truncated"
        return data

    def byte(self):
        return self.take(1)[0]

    def uint(self):
        first = self.byte()
        if first < 128:
            return first
        rest = self.uint()
        assert 0 < rest < 1 << 57, "overlong uint"
        return first & 127 | rest << 7

    def int(self):
        n = self.uint()
        return n >> 1 ^ -(n & 1)

    def f64(self):
        return struct.unpack("<d", self.take(8))[0]

    def u32(self):
        return struct.unpack("<I", self.take(4))[0]

    def blob(self):
        return self.take(self.uint())

    def text(self):
        return self.blob().decode()

    def any_string(self):
        """A plain string may hold any bytes, which `encode(errors="surrogateescape")` gives back."""
        return self.blob().decode(errors="surrogateescape")

    def plain(self):
        tag = self.byte()
        if tag < 3:
            return (None, False, True)[tag]
        if tag in (ENTITY, PLAYER):
            return Ref(tag, self.uint())
        return {3: self.int, 4: self.f64, 5: self.any_string, 6: self.table}[tag]()

    def table(self):
        items = [self.plain() for _ in range(self.uint())]
        pairs = {key: self.plain() for key in iter(self.plain, None)}
        return dict(enumerate(items, 1)) | pairs if pairs else items

    def field(self, t):
        if t.optional and not self.byte():
            return None
        match t.kind:
            case "bool": return (False, True)[self.uint()]
            case "enum": return t.of[self.uint()]
            case "int": return self.int() if t.low is None else int(t.low) + self.uint()
            case "float": return float(t.low + self.uint() * t.step) if t.step else self.f64()
            case "vec2" | "vec3": return tuple(self.field(axis(t)) for _ in range(AXES[t.kind]))
            case "string": return self.text()
            case "bytes": return self.blob()
            case "reference": return self.uint() or None
            case "list": return [self.field(t.of) for _ in range(self.uint())]
            case "record": return self.fields(t.of)
            case "value": return self.plain()

    def fields(self, fields):
        return {f.name: self.field(f.type) for f in fields}

    def delta(self, fields, base):
        bits, sample = Bits(self), dict(base)
        for name, t, _ in (f for f in fields if bits.take(1)):
            if not t.optional and (t.kind in ("int", "enum") or t.step):
                old = Reader(pack_field(t, base[name]))
                new = b"".join(uint((old.uint() + bits.difference()) % 2**64) for _ in range(AXES.get(t.kind, 1)))
                sample[name] = Reader(new).field(t)
            else:
                bits.pad()
                sample[name] = self.field(t)
        bits.pad()
        return sample


class Bits:
    def __init__(self, reader):
        self.reader, self.held, self.count = reader, 0, 0

    def take(self, count):
        while self.count < count:
            self.held, self.count = self.held | self.reader.byte() << self.count, self.count + 8
        value, self.held, self.count = self.held % 2**count, self.held >> count, self.count - count
        return value

    def difference(self):
        n = 0
        while self.take(1):
            n += 1
        z = self.take(6 + n) + 64 * (2**n - 1)
        return z >> 1 ^ -(z & 1)

    def pad(self):
        assert self.take(self.count) == 0, "padding that is not zeros"


def axis(t):
    return t._replace(kind="float", optional=False)


def pack_field(t, value):
    if t.optional:
        return b"\0" if value is None else b"\1" + pack_field(t._replace(optional=False), value)
    match t.kind:
        case "bool" | "reference": return uint(value or 0)
        case "enum": return uint(t.of.index(value))
        case "int": return uint(zigzag(value) if t.low is None else value - int(t.low))
        case "float": return uint(round((Decimal(value) - t.low) / t.step)) if t.step else struct.pack("<d", value)
        case "vec2" | "vec3": return b"".join(pack_field(axis(t), n) for n in value)
        case "string" | "bytes": return blob(value)
        case "list": return uint(len(value)) + b"".join(pack_field(t.of, item) for item in value)
        case "record": return pack_fields(t.of, value)
        case "value": return plain(value)


def pack_fields(fields, values):
    return b"".join(pack_field(f.type, values[f.name]) for f in fields)


def unpack_fields(fields, data):
    reader = Reader(data)
    values = reader.fields(fields)
    assert not reader.more(), "bytes after the last field"
    return values


def unpack_index(data):
    """Returns the size and the hash of each path."""
    reader, entries = Reader(data), {}
    assert reader.take(5) == b"MWIX\1", "not an index"
    while reader.more():
        path = reader.take(int.from_bytes(reader.take(2), "little")).decode()
        entries[path] = (reader.u32(), reader.take(64).decode())
    return entries


class Schema:
    """Records must precede their use; defaults must hold no commas or comment marks."""
    BUILT_IN = [Field("owner", Type("reference")), Field("parent", Type("reference")), Field("", None, ("server",))]
    ROOM = [Field("room", Type("reference"))]

    def __init__(self, source):
        source = re.sub(r"--.*", "", source)
        self.records, self.messages, self.replies = {}, {}, {}
        declarations = r"^(record|entity|request|input|hold|event) +(\w+)[^{]*\{(.*?)\}(?:\s*->\s*\{(.*?)\})?"
        settings = "\n".join(re.findall(r"^setting +(.*)", source, re.M))
        self.tables = {}
        for kind, name, body, reply in re.findall(declarations, source, re.M | re.S):
            if kind == "record":
                self.records[name] = self.parse_fields(body)
            elif kind == "entity":
                self.tables[name] = self.BUILT_IN + self.parse_fields(body) + self.ROOM
            else:
                self.messages[name], self.replies[name] = self.parse_fields(body), self.parse_fields(reply)
        if self.tables:
            self.tables["$visitors"] = self.tables["$residents"] = self.BUILT_IN + self.ROOM
        self.tables["$settings"] = self.BUILT_IN + self.parse_fields(settings)

    def parse_fields(self, body):
        found = re.findall(r"(\w+): *([\w.]+(?:\((?:[^()]|\([^()]*\))*\))?\??)([^,\n]*)", body)
        return [Field(name, self.parse_type(t), re.findall(r"\w+", re.sub(r'".*"', "", rest)))
                for name, t, rest in found]

    def parse_type(self, text):
        kind, arguments, mark = re.fullmatch(r"([\w.]+)(?:\((.*)\))?(\??)", text).groups()
        t = Type(kind, bool(mark))
        if kind in ("int", "float", *AXES) and arguments:
            bounds, _, step = arguments.partition(",")
            return t._replace(low=Decimal(bounds.split("..")[0]), step=Decimal(step) if step else None)
        if kind == "enum":
            return t._replace(of=re.findall(r"\w+", arguments))
        if kind == "list":
            return t._replace(of=self.parse_type(arguments.rpartition(",")[0]))
        if kind in self.records:
            return t._replace(kind="record", of=self.records[kind])
        if kind in ("bool", "int", "float", "string", "bytes", *AXES):
            return t
        return Type("value" if kind == "value" else "reference")
