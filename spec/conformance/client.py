#!/usr/bin/python3
"""Checks a server that runs mods/probe against docs/reference/protocol.md. Usage: client.py HOST:PORT [PASSWORD]"""
import hashlib
import secrets
import sys
import time

sys.dont_write_bytecode = True

from encoding import ENTITY, PLAYER, Ref, unpack_index
from session import RESYNC, SWEEP, Link, Session


def same(got, expected):
    assert got == expected, f"\n     got {got!r}\nexpected {expected!r}"


def check(step, got, expected):
    same(got, expected)
    print("ok", step, flush=True)


def everything(me, mover):
    return {
        "flag": True, "colour": "blue", "big": -2**63, "small": 200, "exact": -0.1, "ratio": 0.3, "angle": -0.37,
        "flat": (1.5, -2.1), "place": (-64, 0.25, 64), "text": "héllo", "raw": b"\0\xff",
        "who": me, "any": mover, "mover": mover, "some": -3, "none": None, "nobody": None, "empty": None,
        "loads": [{"kind": "ore", "tons": -5}, {"kind": "coal", "tons": 80}],
        "data": {1: True, 2: False, 3: -7, 4: 2.0, 5: "five", "nested": [Ref(PLAYER, me), Ref(ENTITY, mover)]},
    }


def sample(step):
    return {
        "count": -step if step % 2 else 2**63 - 1 - step, "gear": 20 - step % 41, "fixed": 42, "phase": "abc"[step % 3],
        "tilt": step % 16 / -2, "at": (step % 64, 1, step % 64 / -4), "drift": (step / 3, -1), "odd": step % 2 == 1,
        "maybe": step if step % 3 else None, "note": f"step {step}",
    }


def only_row(s, table):
    [row] = s.until(lambda: [row for row in s.rows.values() if row.table == table])
    return row


def download(s, offer):
    def get(size, digest):
        data = s.fetch(digest)
        same((len(data), hashlib.sha256(data).hexdigest()), (size, digest))
        return data

    index = get(offer["index_size"], offer["hash"])
    same(offer["index"].encode(errors="surrogateescape"), index)
    entries = unpack_index(index)
    entries |= unpack_index(get(*entries.pop("assets/")))
    files = {path: get(*entry) for path, entry in entries.items()}
    check("download", (sorted(files), sum(map(len, files.values())), s.compressed_chunks > 0),
          (["assets/greeting.txt", "mod.lua", "schema.mw"], offer["size"], True))
    check("resume", s.fetch(entries["schema.mw"][1], 100), files["schema.mw"][100:])
    check("unknown file", s.fetch("0" * 64), None)
    return files


def join(s, name):
    me, _rate, [offer], epoch = s.take("welcome")
    [server_name], pace = s.take("name"), s.take("pace")
    check("welcome", (type(server_name), type(epoch), pace[:2], offer["name"], offer["version"], offer["uses"]),
          (str, str, [1, False], "probe", "1.0.0", ""))
    files = download(s, offer)
    s.adopt(offer, files["schema.mw"].decode())
    check("schema", (set(s.schema.tables), set(s.schema.messages)), (set(offer["tables"]), set(offer["messages"])))
    s.control("hello", {"probe": {"serial": offer["serial"], "build": offer["hash"], "status": "ready", "probes": {}}})
    check("hello", (s.take("live"), s.take("ready")), (["probe", offer["serial"]], []))
    presence, *rest = s.players[me]
    check("players", (presence in (1, 2), rest), (True, [name, ""]))
    return me


def check_state(s, me):
    settings, mover, crate = (only_row(s, table) for table in ("$settings", "Mover", "Crate"))
    check("settings", (settings.key, settings.values | {"said": ""}),
          (0, {"owner": None, "parent": None, "motto": "exact", "gain": 2.5, "said": ""}))
    check("spawn", (mover.key, mover.values),
          (me, {"owner": me, "parent": None, "room": None, "label": "mover", "laps": 3}))
    check("sample", mover.sample, sample(0))
    s.until(lambda: crate.values["seen"])
    check("every type", (crate.key, crate.values), (None, {
        "owner": me, "parent": mover.id, "room": None, "all": everything(me, mover.id),
        "seen": f"seen by {me}", "horn": False}))
    return settings, mover, crate


def check_messages(s, me, mover, crate):
    sent = everything(me, mover.id) | {"angle": 0.99, "some": None, "none": "ünd", "nobody": me, "empty": [1]}
    check("reply", s.ask("echo", all=sent), {"all": sent, "text": "héllo 0.99"})
    check("denial", s.ask("refuse"), ("never", "Not today."))
    check("denial by a guard", s.ask("rule"), ("forbidden", ""))
    for step, down, verb in (("press", True, "heard"), ("release", False, "seen")):
        same(s.ask("horn", down, crate=crate.id), {})
        s.until(lambda: crate.values["seen"] == f"{verb} by {me}")
        check(f"hold {step} and change", crate.values["horn"], down)
    check("reliable event", (s.ask("ring", n=-5), s.take(("event", "rang"))), ({}, {"n": -4, "who": me}))
    while not s.inbox["unreliable", "puff"]:
        same(s.ask("blow", n=8), {})
        retry = time.monotonic() + 0.1
        s.until(lambda: s.inbox["unreliable", "puff"] or time.monotonic() > retry)
    check("unreliable event", s.take(("unreliable", "puff")), {"n": 9, "text": "puff"})
    s.post("cheat")
    check("denied input", s.take("denied"), ["probe.cheat", "forbidden", ""])


def check_deltas(s, mover):
    step = 0
    while step < 10 or s.seen["delta"] < 3:
        step += 1
        s.post("move", mover=mover.id, step=step)
        s.until(lambda: mover.sample != sample(step - 1))
        same(mover.sample, sample(step))
    check("inputs and deltas", s.seen["delta"] > 0, True)
    return step


def check_voice(s, me, listener):
    """The listener joins without scripts. A frame may be lost, so each is sent until it is heard."""
    listener.control("listen", True)
    listener.take("ready")
    s.control("listen", True, [])
    for step, sequence, is_last, payload in (("voice", 0x1234, False, b"\xf8\xff\xfe"), ("end of voice", 0xFFFF, True, b"")):
        while not (heard := [frame for frame in listener.inbox["voice"] if frame[2] == sequence]):
            s.speak(sequence, is_last, payload)
            for _ in range(4):
                s.poll(), listener.poll()
        check(step, heard[0], (me, 0, sequence, is_last, payload))
    check("no echo", s.inbox["voice"], [])
    listener.leave()


def main(address, password=None):
    host, _, port = address.rpartition(":")
    name = "probe-" + secrets.token_hex(4)
    s = Session(Link(host, int(port), {"name": name}, password, seconds=55))
    print("ok handshake")
    me = join(s, name)
    settings, mover, crate = check_state(s, me)
    check_messages(s, me, mover, crate)
    step = check_deltas(s, mover)

    s.control("line", "good day")
    check("line", s.take("tell"), ["You said: good day", "green"])
    check("setting change", settings.values["said"], "good day")
    same(s.ask("scrap", crate=crate.id), {})
    check("despawn", sorted(s.rows), sorted([settings.id, mover.id]))
    s.seen.clear()
    s.control("resync")
    same(s.take("resynced"), [])
    check("resync", (s.seen[RESYNC] > 0, s.seen[SWEEP] > 0, sorted(s.rows), s.rows[mover.id].sample),
          (True, True, sorted([settings.id, mover.id]), sample(step)))
    check_voice(s, me, Session(Link(host, int(port), {"name": name + "b", "scripts": False}, password, seconds=55)))
    s.leave()
    print("ok bye\nconformance passed")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or not __debug__:
        sys.exit(__doc__)
    main(*sys.argv[1:])
