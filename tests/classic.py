"""blktrace's records, written and read without the code under test."""
import struct
from collections import namedtuple
from pathlib import Path

CODES = dict(Q=1, M=2, F=3, G=4, S=5, R=6, D=7, C=8, P=9, U=10, UT=11, I=12, X=13, B=14, A=15)
LETTERS = {code: letter for letter, code in CODES.items()}
(READ, WRITE, FLUSH, SYNC, QUEUE, REQUEUE, ISSUE, COMPLETE,
 FS, PC, NOTIFY, AHEAD, META, DISCARD, DRIVER, FUA) = (1 << bit for bit in range(16))
CGROUP_BIT = 0x100
SDA = 8 << 20
MS = 1_000_000
BOOT = 5_000 * MS

FIXED = "IIQQIIIIIHH"


class Record(namedtuple("Record", "sequence time sector bytes action pid device cpu error payload")):
    @property
    def flags(self):
        return self.action >> 16

    @property
    def letter(self):
        return None if self.flags & NOTIFY else LETTERS.get(self.action & 0xFF)

    def pack(self, order="<", version=7):
        head = (0x65617400 | version, self.sequence, self.time, self.sector, self.bytes)
        tail = (self.device, self.cpu, self.error, len(self.payload))
        payload = self.payload
        if self.action == NOTIFY << 16 | 1:
            payload = struct.pack(order + "II", *struct.unpack("<II", payload))
        if version == 7:
            return struct.pack(order + FIXED, *head, self.action, self.pid, *tail) + payload
        return struct.pack(order + "IIQQIIQIIHH12x", *head, self.pid, self.action, *tail) + payload


def event(letter, time, sector=0, sectors=0, flags=READ, pid=100, device=SDA, cpu=0, error=0, payload=b""):
    flags |= dict(D=ISSUE | FS, C=COMPLETE | FS, R=REQUEUE | FS, I=QUEUE | FS, X=0, B=0).get(letter, QUEUE)
    return Record(0, BOOT + time, sector, sectors * 512, flags << 16 | CODES[letter], pid, device, cpu, error, payload)


def note(code, payload, time=0, pid=100, device=SDA, cpu=0):
    return Record(0, BOOT + time, 0, 0, NOTIFY << 16 | code, pid, device, cpu, 0, payload)


def name(comm, **where):
    return note(0, comm.ljust(16, b"\0"), **where)


def io(start, latency, sector, sectors=8, steps="QGDC", **rest):
    """One I/O whose Q2C is latency + 2 us, and whose D2C is latency."""
    times = dict(Q=0, G=1000, D=2000, C=2000 + latency)
    return [event(step, start + times[step], sector, sectors, **rest) for step in steps]


def write(base, records, **packing):
    """Sorts and numbers the records, and writes a file for each CPU."""
    for cpu in range(max(record.cpu for record in records) + 1):
        own = sorted((record for record in records if record.cpu == cpu), key=lambda record: record.time)
        sequence = 0
        with open(f"{base}.blktrace.{cpu}", "wb") as file:
            for record in own:
                if record.letter:
                    sequence += 1
                    record = record._replace(sequence=sequence)
                file.write(record.pack(**packing))


def read(path):
    data, offset = Path(path).read_bytes(), 0
    while offset < len(data):
        _, *fields, size = struct.unpack_from("<" + FIXED, data, offset)
        offset += 48 + size
        yield Record(*fields, data[offset - size:offset])


def read_set(base):
    base = Path(base)
    records = [record for path in sorted(base.parent.glob(base.name + ".blktrace.*")) for record in read(path)]
    return sorted(records, key=lambda record: record.time)
