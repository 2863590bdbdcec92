"""Stages native traces in a few lines. It is written from docs/format.md, without the code under test.

    trace = native.Trace()
    db = native.task("db", 10)
    trace.io(0, 2 * MS, sector=8, task=db, file="/data/log", flags=WRITE)
    trace.io(5 * MS, None, sector=16, task=db)                    # it never completes
    trace.call("fsync", 0, 3 * MS, task=db, file="/data/log", transaction=7)
    trace.commit(MS, 2 * MS, transaction=7)
    trace.wait(MS, 2 * MS, "jbd2_log_wait_commit", task=db, call="fsync")
    trace.loss(9 * MS, MS, count=4)
    trace.write("t.blktape", stop=10 * MS)

Times are nanoseconds from the start of the recording.
"""
import ctypes
import functools
import itertools
import struct
from collections import namedtuple
from pathlib import Path

import spec_reader
from classic import BOOT, CODES, COMPLETE, FLUSH, FS, ISSUE, QUEUE, READ, REQUEUE, SDA, WRITE
from spec_reader import Event, Frame, Origin, Task

COMPRESS = ctypes.CFUNCTYPE(ctypes.c_size_t, *[ctypes.c_char_p, ctypes.c_size_t] * 2, ctypes.c_int)(
    ("ZSTD_compress", ctypes.CDLL("libzstd.so.1")))
NO_CPU, ALL_STREAMS, CHUNK_EVENTS = 0xFFFF, 0xFFFE, 2000
REQUEST, HOLDS_LIGHT = 18, 256
COUNTERS, LOSS, CHANGE, WAIT, STUCK, BESIDE, COMMIT, COMMIT_PHASE, THROTTLE, FAST_CALLS = 39, 40, 41, 42, 44, 45, 52, 53, 54, 55
OTHER_OF_KERNEL, OTHER_RAN, CPU_LIMITED, OTHER_RAN_LONG = 4, 8, 16, 32
CALLS = dict(read=48, write=49, open=50, fsync=51, rename=56, unlink=57, truncate=58, fallocate=59, sendfile=60, splice=61, copy_file_range=62, fault=63)
FAST_TIME, FOLLOWS = 72, 128
INNER, XFS = 1 << 30, 1
OVERFLOW, SKIPPED = 1, 2
CATEGORIES = dict(D=ISSUE | FS, C=COMPLETE | FS, R=REQUEUE | FS, I=QUEUE | FS, X=0)


def task(comm, pid, tid=None, cgroup="/", container=""):
    return Task(tid or pid, pid, comm.encode(), 1, cgroup.encode(), container.encode())


def origin(file="", dirtier=None, stack="", destination="", other=None, limit=""):
    if not (file or dirtier or stack or other or limit):
        return None
    return Origin(0, b"", dirtier, sum(file.encode()), file.encode(), stack.encode(), b"", None, destination.encode(), other, limit.encode())


def with_waits(**header):
    """A trace that says that it holds everything, as today's recordings do."""
    return Trace(hold=63, oper=[dict(fsys="ext4", meth="fentry", knds=tuple(CALLS.values()))], **header)


def light(**header):
    return Trace(hold=31 | HOLDS_LIGHT, **header)


JOB, JOURNAL = task("job", 100), task("jbd2/sda-8", 50)
Staged = namedtuple("Staged", Event._fields, defaults=(0, 0, 0, SDA, 0, 0, 0, 0, 0, 0, 0, JOB, None, b""))


def pack_fields(fields):
    """A value is a number, a text, a tuple of numbers, a record or a list of records."""
    def packed(value):
        if isinstance(value, dict):
            return pack_fields(value)
        if isinstance(value, str):
            return value.encode()
        return struct.pack("<Q", value) if isinstance(value, int) else struct.pack(f"<{len(value)}Q", *value)

    return b"".join(tag.encode() + struct.pack("<I", len(body)) + body for tag, values in fields.items() if values
                    for body in map(packed, values if isinstance(values, list) else [values]))


def pack_frame(kind, body, **header):
    return spec_reader.pack(Frame(b"BLKT", kind, *[0] * 9)._replace(**header), body)


def zigzag(difference):
    return 2 * difference if difference >= 0 else -2 * difference - 1


def pack_chunk(events):
    """Stores every number, and predicts none."""
    texts, tasks, origins, shapes = {}, {}, {}, {}
    columns = {tag: [] for tag in ("Eshp", "Esec", "Eids", "Eval", "Etma")}

    def refer(table, row):
        return table.setdefault(row, len(table) + 1)

    def text(value):
        return refer(texts, value) if value else 0

    @functools.cache
    def task_of(each):
        return refer(tasks, (each.tid, each.pid, text(each.comm), each.cgroup_id, text(each.cgroup), text(each.container), each.inner_tid, each.inner_pid)) if each else 0

    @functools.cache
    def origin_of(each):
        return refer(origins, (each.cgroup_id, text(each.cgroup), task_of(each.dirtier), each.inode, text(each.path),
                               text(each.kernel_stack), text(each.user_stack), task_of(each.initiator), text(each.destination),
                               task_of(each.other), text(each.limit), text(each.container))) if each else 0

    time, last_id = events[0].time, 0
    for event in events:
        sector, value = event.sector, event.value
        if event.kind == spec_reader.REMAP:
            sector, value = value, zigzag(sector - value)
        elif event.kind == spec_reader.SPLIT:
            value = zigzag(value - sector)
        modes = (6 if sector else 0) | (2 << 4 if event.id else 0) | (2 << 6 if value else 0)
        columns["Eshp"].append(refer(shapes, (event.kind, event.flags, 0 if event.device is None else event.device + 1, event.bytes, event.error,
                                              event.detail, task_of(event.task), origin_of(event.origin), text(event.payload), 0, 0, modes)) - 1)
        columns["Etma"].append(event.time - time)
        columns["Esec"] += [sector] if sector else []
        columns["Eids"] += [zigzag(event.id - last_id)] if event.id else []
        columns["Eval"] += [value] if value else []
        time, last_id = event.time, event.id or last_id

    columns.update(Xlen=list(map(len, texts)), Xtxt=b"".join(texts))
    for tags, table in zip(spec_reader.TABLES, (tasks, origins, shapes)):
        columns.update(zip(tags.split(), zip(*table)))
    plain = b""
    for tag, values in columns.items():
        width, wide = (max(values, default=0).bit_length() + 7) // 8, struct.pack(f"<{len(values)}Q", *values)
        plain += struct.pack("<4sIB", tag.encode(), len(values), width) + b"".join(wide[plane::8] for plane in range(width))
    buffer = ctypes.create_string_buffer(2 * len(plain) + 100)
    size = COMPRESS(buffer, len(buffer), plain, len(plain), 1)
    return buffer[:size]


class Trace:
    def __init__(self, **header):
        """`header` adds or replaces header fields, by their tags."""
        self.header = dict(VERS=1, STRM=ALL_STREAMS, uuid="0" * 32, srce="bpf", host="staged", e4pr="fentry", strt=BOOT, mono=BOOT,
                           wall=1_800_000_000 * 10 ** 9, cpus=(0,), devi=[dict(numb=SDA, name="sda")])
        self.header.update(header)
        self.events, self.ids = [], itertools.count(1)

    def device(self, name, number, **fields):
        self.header["devi"].append(dict(numb=number, name=name, **fields))
        return number

    def add(self, kind, time, **fields):
        self.events.append(Staged(BOOT + time, kind=kind, **fields))

    def block(self, letter, time, sector=0, sectors=0, flags=READ, of_bio=False, **fields):
        """One block event. A C is a request's, unless it is `of_bio`."""
        category = COMPLETE if of_bio else CATEGORIES.get(letter, QUEUE)
        self.add(CODES[letter], time, sector=sector, bytes=512 * sectors, flags=flags | category, **fields)

    def io(self, start, latency, sector, sectors=8, file="", dirtier=None, stack="", call=None, queued=2000, steps="QGDC", error=0, **fields):
        """A bio and its request, whose D2C is `latency`. With None it hangs."""
        request = next(self.ids)
        extras = dict(Q=dict(origin=origin(file, dirtier, stack), detail=CALLS.get(call, 0)), G={}, D=dict(id=request),
                      C=dict(id=request, error=-error & 0xFFFF))
        times = dict(Q=0, G=queued // 2, D=queued, C=latency if latency is None else queued + latency)
        for step in steps:
            if times[step] is not None:
                self.block(step, start + times[step], sector, sectors, **fields, **extras[step])

    def request(self, start, queued, latency, sector, sectors=8, flags=READ, file="", error=0, **fields):
        """A light recording's one event. A delay of 0 stands for a step that it does not hold."""
        self.add(REQUEST, start, sector=sector, bytes=512 * sectors, flags=flags | QUEUE, value=latency << 32 | queued, origin=origin(file),
                 error=-error & 0xFFFF, **fields)

    def stacked_io(self, upper, start, latency, sector, sectors=8, offset=2048, lower=SDA, via=None, file="", task=JOB, flags=READ):
        """A bio on a bio-based device, which the task `via` passes down."""
        bio, below = next(self.ids), dict(task=via or task, flags=flags, device=lower)
        self.block("Q", start, sector, sectors, flags, device=upper, id=bio, task=task, origin=origin(file))
        self.block("A", start + 500, sector + offset, sectors, value=sector, detail=upper << 32 | lower, **below)
        self.io(start + 1000, latency, sector + offset, sectors, **below)
        if latency is not None:
            self.block("C", start + latency + 4000, sector, sectors, flags, of_bio=True, device=upper, id=bio)

    def flush(self, start, latency, **fields):
        request = next(self.ids)
        for step, time, flags, ident in (("Q", 0, WRITE | FLUSH, 0), ("G", 500, WRITE | FLUSH, 0), ("D", 1000, READ | FLUSH, request),
                                         ("C", 1000 + latency, READ | FLUSH, request), ("C", 1500 + latency, WRITE, next(self.ids))):
            self.block(step, start + time, flags=flags, id=ident, **fields)

    def call(self, name, start, duration, file="", size=4096, transaction=0, device=SDA, destination="", **fields):
        own = {}
        if name == "fsync":
            own = dict(sector=transaction + 1, detail=device)
        elif name not in ("open", "rename", "unlink", "truncate", "fault"):
            own = dict(bytes=min(size, 0x7FFFF000), detail=size)
        self.add(CALLS[name], start + duration, value=duration, origin=origin(file, destination=destination), device=device, **own, **fields)

    def commit(self, start, duration, transaction, device=SDA, task=JOURNAL, journal=0):
        """In jbd2's, which alone has phases, all of the time goes to logging."""
        for kind, phase in [(COMMIT, 0)] if journal else [(COMMIT_PHASE, 3), (COMMIT, 0)]:
            self.add(kind, start + duration, value=duration, sector=transaction + 1, detail=device, bytes=phase, device=device, task=task, id=journal)

    def wait(self, start, duration, functions="", runnable=0, call=None, file="", other=None, limit="", flags=0, **fields):
        """`functions` is its stack, innermost first. `runnable` is the last part of `duration`."""
        self.add(WAIT, start + duration, value=duration, sector=runnable, bytes=flags, detail=CALLS.get(call, 0),
                 origin=origin(file, stack="\n".join(functions.split()), other=other, limit=limit), **fields)

    def stuck(self, time, age, functions, call=None, file="", **fields):
        self.add(STUCK, time, value=age, sector=age, detail=CALLS.get(call, 0), origin=origin(file, stack="\n".join(functions.split())), **fields)

    def throttle(self, start, duration, **fields):
        self.add(THROTTLE, start, value=duration, flags=WRITE, **fields)

    def loss(self, start, duration, count, letter=None, cause=OVERFLOW):
        self.add(LOSS, start, cpu=NO_CPU, device=None, task=None, value=duration, detail=count, id=NO_CPU, flags=CODES.get(letter, 0), error=cause)

    def counters(self, time, read=0, written=0, in_flight=0, device=SDA):
        """The kernel's own, in bytes."""
        columns = (0, 0, read // 512, 0, 0, 0, written // 512, 0, in_flight)
        self.add(COUNTERS, time, cpu=NO_CPU, device=device, task=None, payload=struct.pack("<9Q", *columns))

    def beside(self, start, duration, name, ios, size, latency, device=SDA):
        """The I/Os of a partition that is not recorded. `size` and `latency` are those of each."""
        self.add(BESIDE, start + duration, cpu=NO_CPU, device=device, task=None, value=duration, bytes=ios, sector=ios * size // 512,
                 detail=ios * latency, payload=name.encode())

    def write(self, path, stop=None):
        """It has no index. blktape-convert adds one."""
        events = sorted(self.events, key=lambda event: event.time)
        frames = []
        for at in range(0, len(events), CHUNK_EVENTS):
            stretch = events[at:at + CHUNK_EVENTS]
            for cpu in sorted({event.cpu for event in stretch}):
                own = [event for event in stretch if event.cpu == cpu]
                frames.append(pack_frame("CHNK", pack_chunk(own), stream=cpu, count=len(own), first_time=own[0].time,
                                         last_time=own[-1].time, floor=stretch[0].time))
        active = sorted(event.time + (sum(divmod(event.value, 1 << 32)) if event.kind == REQUEST else 0) * is_end
                        for event in events if event.kind in spec_reader.ACTIVITY for is_end in (0, 1)) or [0]
        end_mark = pack_fields(dict(chnk=len(frames), evnt=len(events), blck=sum(event.kind <= 31 for event in events), frst=active[0], last=active[-1],
                                    lost=sum(event.detail for event in events if event.kind == LOSS), stop=None if stop is None else BOOT + stop))
        end_mark += struct.pack("<I", 60 + len(end_mark) + 4)
        Path(path).write_bytes(pack_frame("HEAD", pack_fields(self.header)) + b"".join(frames) + pack_frame("DONE", end_mark))
        return path
