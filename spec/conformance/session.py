"""The encrypted connection, and the state that arrives over it."""
import hashlib
import hmac
import time
from collections import Counter, defaultdict
from types import SimpleNamespace

import enet
import zstandard
from argon2.low_level import Type, hash_secret_raw
from dissononce.cipher.chachapoly import ChaChaPolyCipher
from dissononce.dh.x25519.x25519 import X25519DH
from dissononce.hash.sha256 import SHA256Hash
from dissononce.processing.handshakepatterns.interactive.XX import XXHandshakePattern
from dissononce.processing.impl.cipherstate import CipherState
from dissononce.processing.impl.handshakestate import HandshakeState
from dissononce.processing.impl.symmetricstate import SymmetricState

from encoding import Reader, Schema, blob, pack_fields, plain, uint, unpack_fields

ORDERED, UNRELIABLE, DOWNLOAD = range(3)
VOICE, WINDOW = 4, 64
COMPRESSED, LAST, UNAVAILABLE, CHUNK_BYTES = 1, 4, 8, 32768
TIME, PLAYER, PING, RESYNC, SWEEP, SPAWN, CHANGE, DESPAWN, SAMPLE = range(1, 10)
EVENT, REPLY, DENIAL, REQUEST, CONTROL, BYE = range(16, 22)


def prove(password, salt, both_keys):
    digest = hashlib.sha256((salt + password).encode()).hexdigest()
    key = hash_secret_raw(digest.encode(), bytes.fromhex(salt)[:16], 2, 64 * 1024, 1, 32, Type.ID)
    pad = hmac.digest(hashlib.sha256(key).digest(), both_keys, "sha256")
    return bytes(a ^ b for a, b in zip(key, pad))


class Link:
    def __init__(self, host, port, greeting, password, seconds):
        self.deadline, self.counters, self.voice_counters = time.monotonic() + seconds, Counter(), set()
        self.host = enet.Host(None, 1, 5, 0, 0)
        self.peer = self.host.connect(enet.Address(host.encode(), port), 5, 0x4D570002)
        self.expect(enet.EVENT_TYPE_CONNECT)
        noise = HandshakeState(SymmetricState(CipherState(ChaChaPolyCipher()), SHA256Hash()), X25519DH())
        own = X25519DH().generate_keypair()
        noise.initialize(XXHandshakePattern(), True, b"moonwire/2", s=own)
        first, payload, third = bytearray(), bytearray(), bytearray()
        noise.write_message(bytes(480), first)
        self.transmit(ORDERED, first)
        noise.read_message(self.expect(enet.EVENT_TYPE_RECEIVE).packet.data, payload)
        assert len(payload) >= 24 and any(payload[:8]), "the connection's id and its reset token come first"
        del payload[:24]  # a stock ENet cannot tag its datagrams, so this client has no use for them
        assert bool(payload) == bool(password), "the server asks for a password if, and only if, it has one"
        if payload:
            salt = Reader(bytes(payload)).plain()["salt"]
            greeting = greeting | {"proof": prove(password, salt, noise.rs.data + own.public.data)}
        self.sealer, self.opener = noise.write_message(plain(greeting), third)
        self.transmit(ORDERED, third)

    def service(self):
        assert time.monotonic() < self.deadline, "timed out"
        return self.host.service(5)

    def expect(self, kind):
        while (event := self.service()).type != kind:
            assert event.type != enet.EVENT_TYPE_DISCONNECT, f"disconnected with {event.data:#x}"
        return event

    def transmit(self, channel, data):
        flags = {ORDERED: enet.PACKET_FLAG_RELIABLE, VOICE: enet.PACKET_FLAG_UNSEQUENCED}.get(channel, 0)
        self.peer.send(channel, enet.Packet(bytes(data), flags))

    def send(self, channel, data):
        counter = self.counters["out", channel]
        self.counters["out", channel] += 1
        self.sealer.set_nonce(channel << 56 | counter)
        prefix = uint(counter) if channel in (UNRELIABLE, VOICE) else b""
        self.transmit(channel, prefix + self.sealer.encrypt_with_ad(b"", data))

    def receive(self):
        """Returns a channel, a counter and a reader; or None."""
        event = self.service()
        assert event.type != enet.EVENT_TYPE_DISCONNECT, "disconnected"
        if event.type != enet.EVENT_TYPE_RECEIVE:
            return None
        channel, sealed = event.channelID, Reader(event.packet.data)
        counter = sealed.uint() if channel in (UNRELIABLE, VOICE) else self.counters["in", channel]
        window = WINDOW if channel == VOICE and counter not in self.voice_counters else 0
        if counter < self.counters["in", channel] - window:
            return None
        if channel == VOICE:
            self.voice_counters.add(counter)
        self.counters["in", channel] = max(self.counters["in", channel], counter + 1)
        self.opener.set_nonce(channel << 56 | counter)
        return channel, counter, Reader(self.opener.decrypt_with_ad(b"", sealed.read()))


def streamed(fields):
    return [f for f in fields if "stream" in f.words]


def reliable(fields):
    return [f for f in fields if "stream" not in f.words and "server" not in f.words]


class Session:
    def __init__(self, link):
        self.link, self.inbox, self.seen = link, defaultdict(list), Counter()
        self.players, self.rows, self.chunks, self.compressed_chunks = {}, {}, [], 0
        self.have, self.last, self.applied, self.skipped = 0, -1, set(), set()
        self.serial, self.input, self.next_send = 0, b"", 0

    def adopt(self, offer, source):
        self.schema, self.message_ids = Schema(source), offer["messages"]
        self.table_names = {number: name for name, number in offer["tables"].items()}
        self.message_names = {number: name for name, number in offer["messages"].items()}

    def poll(self):
        if received := self.link.receive():
            channel, counter, r = received
            if channel == ORDERED:
                self.have += 1
                while r.more():
                    self.frame(r.byte(), r)
            elif channel == UNRELIABLE:
                self.packet(counter, r)
            elif channel == VOICE:
                while r.more():
                    speaker, distance, frame = r.uint(), r.byte(), r.blob()
                    self.inbox["voice"].append((speaker, distance, int.from_bytes(frame[:2], "little"), frame[2], frame[3:]))
            else:
                self.chunks.append((r.byte(), r.read()))
        if self.input and time.monotonic() >= self.next_send:
            self.send_packet()

    def fetch(self, digest, offset=0):
        """Downloads one file, from this offset on. Returns None if the server does not have it."""
        self.control("fetch", [[digest, offset]])
        data, flags = b"", 0
        while not flags & LAST:
            self.until(lambda: self.chunks)
            flags, part = self.chunks.pop(0)
            self.compressed_chunks += bool(flags & COMPRESSED)
            data += zstandard.decompress(part, CHUNK_BYTES) if flags & COMPRESSED else part
        return None if flags & UNAVAILABLE else data

    def until(self, condition):
        while not (result := condition()):
            self.poll()
        return result

    def take(self, name):
        return self.until(lambda: self.inbox[name]).pop(0)

    def frame(self, kind, r):
        self.seen[kind] += 1
        if kind == TIME:
            r.uint()
        elif kind == PLAYER:
            player = r.uint()
            self.players[player] = (r.uint(), r.text(), r.text())
        elif kind == PING:
            r.uint(), r.uint()
        elif kind == RESYNC:
            table = self.table_names[r.uint()]
            for row in self.rows.values():
                row.marked |= row.table == table
        elif kind == SWEEP:
            self.rows = {number: row for number, row in self.rows.items() if not row.marked}
        elif kind == SPAWN:
            table, number, key = self.table_names[r.uint()], r.uint(), r.blob()
            row = self.rows.setdefault(number, SimpleNamespace(id=number, table=table, slots={}, sample=None))
            row.fields, row.marked = self.schema.tables[table], False
            row.key, row.values = Reader(key).plain() if key else None, r.fields(reliable(row.fields))
        elif kind == CHANGE:
            row, mask = self.rows[r.uint()], r.uint()
            row.values |= r.fields(f for bit, f in enumerate(row.fields) if mask >> bit & 1)
        elif kind == DESPAWN:
            del self.rows[r.uint()]
        elif kind == SAMPLE:
            row, slot = self.rows[r.uint()], r.uint()
            row.sample = row.slots[slot] = r.fields(streamed(row.fields))
        elif kind == EVENT:
            name = self.message_names[r.uint()]
            self.inbox["event", name].append(unpack_fields(self.schema.messages[name], r.blob()))
        elif kind in (REPLY, DENIAL):
            self.inbox["answer"].append(r.blob() if kind == REPLY else (r.text(), r.text()))
        elif kind == CONTROL:
            body, values = Reader(r.blob()), []
            while body.more():
                values.append(body.plain())
            self.inbox[values[0]].append(values[1:])
        else:
            raise AssertionError(f"BYE: {r.text()}: {r.text()}" if kind == BYE else f"a frame of kind {kind}")

    def packet(self, number, r):
        sent, _time, serial = r.uint(), r.uint(), r.uint()
        if serial >= self.serial:
            self.input = b""
        had_items = r.more()
        if sent >= self.have:
            self.last = number
            self.applied.add(number)
            previous = 0
            while r.more():
                step = r.uint()
                if step:
                    previous += (step - 1) // 2 if step % 2 else -(step // 2)
                self.item(number, sent - self.have, previous if step else 0, r)
        if had_items:
            self.send_packet()

    def item(self, number, lacking, entity, r):
        flags = r.byte()
        slot, age = flags & 7, flags >> 3 & 7
        if flags & 64:
            r.uint()
        if flags & 128:
            may_lack, r = r.uint(), Reader(r.blob())
            if may_lack < lacking:
                return self.skipped.add(number)
        if entity == 0:
            name = self.message_names[r.uint()]
            return self.inbox["unreliable", name].append(r.fields(self.schema.messages[name]))
        row = self.rows[entity]
        fields = streamed(row.fields)
        row.sample = row.slots[slot] = r.delta(fields, row.slots[(slot - age) % 8]) if age else r.fields(fields)
        self.seen["delta"] += age > 0

    def send_packet(self):
        recent = range(min(32, self.last + 1))
        missed = sum(1 << bit for bit in recent if self.last - bit not in self.applied)
        skipped = sum(1 << bit for bit in recent if self.last - bit in self.skipped)
        self.link.send(UNRELIABLE, b"".join(map(uint, (self.have, self.last + 1, missed, skipped))) + self.input)
        self.next_send = time.monotonic() + 0.03

    def control(self, *values):
        self.link.send(ORDERED, bytes([CONTROL]) + blob(b"".join(map(plain, values))))

    def message(self, name, values, suffix=b""):
        return uint(self.message_ids[name]) + blob(pack_fields(self.schema.messages[name], values) + suffix)

    def ask(self, name, down=None, **values):
        """Returns the reply's fields, or a denial's reason and text. A hold gives `down`."""
        self.link.send(ORDERED, bytes([REQUEST]) + self.message(name, values, b"" if down is None else bytes([down])))
        answer = self.take("answer")
        return answer if isinstance(answer, tuple) else unpack_fields(self.schema.replies[name], answer)

    def post(self, name, **values):
        """Returns once the server has the input."""
        self.serial += 1
        self.input = uint(self.serial) + self.message(name, values)
        self.send_packet()
        self.until(lambda: not self.input)

    def speak(self, sequence, is_last, payload):
        self.link.send(VOICE, sequence.to_bytes(2, "little") + bytes([is_last]) + payload)

    def leave(self):
        self.link.send(ORDERED, bytes([BYE]) + blob("quit") + blob(""))
        self.link.peer.disconnect_later()
        self.link.expect(enet.EVENT_TYPE_DISCONNECT)
