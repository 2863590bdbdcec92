"""A reader for one native trace file, written from docs/format.md without the code under test.

It does not recover from damage: a bad checksum, a broken floor or a chunk that does not add up raises.
"""
import ctypes
import struct
from collections import defaultdict, deque, namedtuple
from pathlib import Path
from types import SimpleNamespace

XXH64 = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64)(
    ("XXH64", ctypes.CDLL("libxxhash.so.0")))
DECOMPRESS = ctypes.CFUNCTYPE(ctypes.c_size_t, *[ctypes.c_char_p, ctypes.c_size_t] * 2)(
    ("ZSTD_decompress", ctypes.CDLL("libzstd.so.1")))
U32, U64 = 2**32 - 1, 2**64 - 1
SPLIT, REMAP = 13, 15
KINDS = {*range(1, 19), *range(31, 73)}
ACTIVITY = KINDS - {33, 34, 35, 72, *range(39, 46)}

Frame = namedtuple("Frame", "sync type size stream first_time last_time floor ceiling count body_checksum header_checksum")
Task = namedtuple("Task", "tid pid comm cgroup_id cgroup container inner_tid inner_pid", defaults=[b"", 0, 0])
Origin = namedtuple("Origin", "cgroup_id cgroup dirtier inode path kernel_stack user_stack initiator destination other limit container",
                    defaults=[b""])
Event = namedtuple("Event", "time cpu kind flags device sector bytes error id value detail sequence task origin "
                            "payload")

# A field's type is int, bytes (a text), list (numbers), or the fields of a record.
DEVICE = dict.fromkeys("numb gene size disk strt blks maxk nreq tags rakb rota".split(), int)
DEVICE.update(dict.fromkeys("name labl modl schd wcch".split(), bytes),
              lowr=list, part=dict(numb=int, name=bytes, strt=int, size=int))
HEADER = dict.fromkeys("VERS STRM mask strt mono wall".split(), int)
HEADER.update(dict.fromkeys("uuid srce wrtr opts host kern arch boot idle".split(), bytes),
              cpus=list, step=list, devi=DEVICE, unav=dict(name=bytes, why_=bytes))
TABLES = ("Ktid Kpid Kcom Kcgi Kcgp kcon kiti kipi", "Ocgi Ocgp Odty Oino Opth Okst Oust oini odst ooth olim ocon",
          "Sknd Sflg Sdev Slen Serr Sdet Stsk Sorg Spay Slan Sgrp Smod")
TIME_COLUMNS = ["Etm" + letter for letter in "abcdefghijklmnop"]
EVENT_COLUMNS = "Eshp Esec Estp Eids Eval Eseq".split() + TIME_COLUMNS
COLUMNS = {"Xlen", "Xtxt", *" ".join(TABLES).split(), *EVENT_COLUMNS}


def check(condition, problem):
    if not condition:
        raise ValueError(problem)


def is_known(tag, known):
    check(tag in known or ord(tag[0]) & 0x20, f"{tag} is required, and unknown")
    return tag in known


def signed(number):
    return (number >> 1) ^ -(number & 1)


def pack(frame, body, **changes):
    """A frame with true checksums, for tests that make odd files."""
    frame = frame._replace(**{"type": frame.type.encode(), "size": len(body), **changes})
    header = struct.pack("<4s4sIIQQQQII", *frame[:9], XXH64(body, len(body), 0) & U32)
    return header + struct.pack("<I", XXH64(header, len(header), 0) & U32) + body


def frames(data):
    offset = 0
    while offset < len(data):
        frame = Frame(*struct.unpack_from("<4s4sIIQQQQIII", data, offset))
        body = data[offset + 60:offset + 60 + frame.size]
        check(frame.sync == b"BLKT" and frame.header_checksum == XXH64(data[offset:offset + 56], 56, 0) & U32
              and frame.body_checksum == XXH64(body, len(body), 0) & U32, f"damaged frame at byte {offset}")
        yield frame._replace(type=frame.type.decode("latin-1")), body
        offset += 60 + frame.size


def fields(data, types):
    found = {tag: [] if isinstance(kind, dict) else kind() for tag, kind in types.items()}
    while data:
        tag, size = data[:4].decode("latin-1"), int.from_bytes(data[4:8], "little")
        value, data = data[8:8 + size], data[8 + size:]
        if not is_known(tag, types):
            continue
        if types[tag] is int:
            found[tag] = int.from_bytes(value, "little")
        elif types[tag] is bytes:
            found[tag] = value
        elif types[tag] is list:
            found[tag] += struct.unpack(f"<{size // 8}Q", value)
        else:
            found[tag].append(fields(value, types[tag]))
    return found


def decompress(body):
    buffer = ctypes.create_string_buffer(4 << 20)
    size = DECOMPRESS(buffer, len(buffer), body, len(body))
    check(size <= len(buffer), "a chunk does not decompress")
    return buffer[:size]


def columns_of(body):
    data, columns = decompress(body), {tag: deque() for tag in COLUMNS}
    while data:
        tag, count, width = struct.unpack_from("<4sIB", data)
        planes, data = data[9:9 + count * width], data[9 + count * width:]
        if is_known(tag := tag.decode("latin-1"), COLUMNS):
            columns[tag] = deque(int.from_bytes(planes[row::count], "little") for row in range(count))
    return columns


def rows(columns, table):
    tags = table.split()
    return [[columns[tag].popleft() if columns[tag] else 0 for tag in tags] for _ in range(len(columns[tags[0]]))]


def chunk_events(frame, body):
    columns = columns_of(body)

    def take(tag):
        return columns[tag].popleft()

    def add(sector):
        seen.append(SimpleNamespace(sector=sector & U64, id=0))
        return len(seen) - 1

    task_rows, origin_rows, shapes = (rows(columns, table) for table in TABLES)
    texts = [b""] + [bytes(take("Xtxt") for _ in range(size)) for size in columns["Xlen"]]
    tasks = [None] + [Task(tid, pid, texts[comm], cgroup_id, texts[cgroup], texts[container], *inner)
                      for tid, pid, comm, cgroup_id, cgroup, container, *inner in task_rows]
    origins = [None] + [Origin(cgroup_id, texts[cgroup], tasks[dirtier], inode, *(texts[text] for text in rest), tasks[initiator], texts[destination],
                               tasks[other], texts[limit], texts[container])
                        for cgroup_id, cgroup, dirtier, inode, *rest, initiator, destination, other, limit, container in origin_rows]

    time, seen, last_sequence = frame.first_time, [], defaultdict(int)
    current = add(0)
    lanes = defaultdict(lambda: SimpleNamespace(end=0, seen=0, id=0, value=0))
    for _ in range(frame.count):
        kind, flags, device, size, error, detail, task, origin, payload, lane, group, modes = shapes[take("Eshp")]
        lane = lanes[lane]
        time += take(TIME_COLUMNS[group])
        sector_mode, id_mode, value_mode, sequence_mode = modes & 15, modes >> 4 & 3, modes >> 6 & 3, modes >> 8
        check(sector_mode <= 6 and max(id_mode, value_mode, sequence_mode) <= 2, "unknown mode")
        sector = ident = value = sequence = 0

        if sector_mode in (2, 3):
            current = (lane.seen + (1 if sector_mode == 2 else signed(take("Estp")))) & U64
        elif sector_mode in (4, 5):
            current = add(lane.end + (0 if sector_mode == 4 else signed(take("Estp"))))
        elif sector_mode == 6:
            current = add(take("Esec"))
        if sector_mode:
            sector = seen[current].sector
            lane.seen, lane.end = current, sector + (size >> 9)
        if id_mode:
            entry = seen[current if sector_mode else 0]
            ident = entry.id = lane.id = entry.id if id_mode == 1 else (lane.id + signed(take("Eids"))) & U32
        if value_mode:
            value = lane.value = lane.value if value_mode == 1 else take("Eval")
        if sequence_mode:
            sequence = last_sequence[device] = (last_sequence[device] + 1) & U32 if sequence_mode == 1 else take("Eseq")
        if kind == REMAP:
            value, sector = sector, (sector + signed(value)) & U64
            current = add(sector)
        elif kind == SPLIT:
            value = (sector + signed(value)) & U64
        yield Event(time, frame.stream, kind, flags, device - 1 if device else None, sector, size, error, ident,
                    value, detail, sequence, tasks[task], origins[origin], texts[payload])
    check(time == frame.last_time and not any(columns[tag] for tag in EVENT_COLUMNS), "malformed chunk")


def read(path):
    """Gives the header's fields by tag, and the events in time order."""
    (first, head), *rest = frames(Path(path).read_bytes())
    check(first.type == "HEAD" and rest and rest[-1][0].type == "DONE", "the header or the end mark is missing")
    header, events, floor = fields(head, HEADER), [], 0
    check(header["VERS"] <= 1, "newer version")
    for frame, body in rest:
        if is_known(frame.type, ("CHNK", "MARK", "devs", "DONE")) and frame.type == "CHNK":
            check(frame.first_time >= floor, "a chunk is below the floor")
            events += chunk_events(frame, body)
        floor = max(floor, frame.floor)
    return header, sorted(events, key=lambda event: event.time)
