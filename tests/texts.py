"""The same two requests in each format of text: a write of 4 KiB at 1 MiB, and then a read of 8 KiB at 0."""
import re

FTRACE_BODIES = ("block_rq_issue: 8,0 WS 4096 () 2048 + 8 {prio}[my app-2]", "block_rq_complete: 8,0 WS () 2048 + 8 {prio}[0]",
                 "block_rq_issue: 8,0 R 0 () 0 + 16 {prio}[my app-2]", "block_rq_complete: 8,0 R () 0 + 16 {prio}[0]")


def ftrace(prefix, prio="", heading="", after="", bodies=FTRACE_BODIES):
    times = ("10.000000", "10.000500", "11.000000", "11.000500")
    return heading + "".join(prefix.format(time=time, us=time.replace(".", "")) + body.format(prio=prio) + "\n" + after for time, body in zip(times, bodies))


def fields(body):
    """As the option `fields` prints it."""
    event, letters, sector, sectors = re.match(r"(\w+): 8,0 (\w+) .*\(\) (\d+) \+ (\d+)", body).groups()
    return (f"{event}: dev=0x800000 (8388608) sector={int(sector):#x} ({sector}) nr_sector={int(sectors):#x} ({sectors}) "
            + (f"bytes=0x0 (0) rwbs={letters} comm=my app-2 cmd=" if "issue" in event else f"error=0x0 (0) rwbs={letters} cmd="))


BLK_ACTIONS = ("D  WS 2048 + 8 [my app-2]", "C  WS 2048 + 8 [0]", "D   R 0 + 16 [my app-2]", "C   R 0 + 16 [0]")

# Each is the format's name, whether it has completions, and the text.
EXAMPLES = {
    "blkparse": ("blkparse", True, "  8,0    1        1     0.000000000    77  D  WS 2048 + 8 [my app-2]\n"
                                   "  8,0    0        1     0.000500000     0  C  WS 2048 + 8 (  500000) [0]\n"
                                   "  8,0    0        0     0.000600000     0  m   N a message\n"
                                   "  8,0    1        2     1.000000000    77  D   R 0 + 16 [my app-2]\n"
                                   "  8,0    0        2     1.000500000     0  C   R 0 + 16 [0]\n"),
    "tracefs": ("ftrace", True, ftrace("  my app-2-77  [001] d.h1.  {time}: ", "be,0,4 ", "# tracer: nop\n#\n",
                                       "  cat-9  [000] .....  10.000000: sched_wakeup: comm=x [block_a]\n => submit_bio\n")),
    "systrace": ("ftrace", True, ftrace("  my app-2-77  (-----) [001] d..2  {time}: ")),
    "trace-cmd": ("ftrace", True, ftrace("  my app-2-77  [001]  {time}: ", heading="cpus=2\n")),
    "perf": ("ftrace", True, ftrace("  my app-2    77 [001]  {time}:   block:", "0x2,0,4 ", after="\tffffffff81000000 f+0x1 ([kernel.kallsyms])\n\n")),
    "perf without CPUs": ("ftrace", True, ftrace("  my app-2    77  {time}:   block:")),
    "latency-format": ("ftrace", True, ftrace("my app-2-77       1d.h1. {us}us+: ", after="  cat-9   0..... 5us : sched_wakeup: comm=x\n")),
    "fields": ("ftrace", True, ftrace("  my app-2-77  [001] d.h1.  {time}: ", bodies=list(map(fields, FTRACE_BODIES)))),
    "no bytes": ("ftrace", True, re.sub(r" \d+ \(\)", " ()", ftrace("  my app-2-77  [001]  {time}: "))),
    "blk": ("ftrace", True, ftrace("  my app-2-77  [001] d.h1.  {time}:   8,0   ", heading="# tracer: blk\n", bodies=BLK_ACTIONS)),
    "blk with cgroups": ("ftrace", True, ftrace("  my app-2-77  [001] d.h1.  {time}:   8,0   /a.slice  ", bodies=BLK_ACTIONS)),
    "blk_classic": ("ftrace", True, ftrace("  8,0    1   {time}000    77  ", heading="# tracer: blk\n", bodies=BLK_ACTIONS)),
    "biosnoop": ("biosnoop", True, "TIME(s)     COMM           PID     DISK      T SECTOR     BYTES  LAT(ms)\n"
                                   "0.000000    my app-2       77      sda       W 2048       4096      0.50\n"
                                   "1.000000    my app-2       77      sda       R 0          8192      0.50\n^C\n"),
    "biosnoop -Q -t": ("biosnoop", True, "23:59:59.500 my app-2       77      sda     WS   2048       4096     -1.000   0.500\n"
                                         "00:00:00.500 my app-2       77      sda     R    0          8192      0.013   0.500\n"),
    "iosnoop": ("iosnoop", True, "Tracing block I/O. Ctrl-C to end.\nENDs            COMM         PID    TYPE DEV      BLOCK        BYTES     LATms\n"
                                 "10.000500       my app-2     77     WS   8,0      2048         4096       0.50\n"
                                 "11.000500       my app-2     77     R    8,0      0            8192       0.50\n\nEnding tracing...\n"),
    "disksim": ("disksim-ms", False, "5.000000\t0\t2048\t8\t0\n1005.000000\t0\t0\t16\t41\n"),
    "cloudphysics in microseconds": ("cloudphysics-us", False, "timestamp,lbn,len,cmd,ver\n5000000,2048,4096,42,256\n6000000,0,8192,40,256\n"),
    "iolog 2": ("fio", False, "fio version 2 iolog\n/dev/sdx add\n/dev/sdx open\n/dev/sdx write 1048576 4096\n"
                              "/dev/sdx wait 400 0\n/dev/sdx wait 1000 0\n/dev/sdx wait 700 0\n/dev/sdx read 0 8192\n/dev/sdx close\n"),
    "iolog 3": ("fio", False, "fio version 3 iolog\n1 a file add\n5 a file write 1048576 4096\n9 a file sync_file_range 0 0\n9 a file syncfs 0 0\n1000005 a file read 0 8192\n"),
    "msr": ("msr", True, "128166000000000000,web,1,Write,1048576,4096,5000\n128166000010000000,web,1,Read,0,8192,5000\n"),
    "alibaba": ("alibaba", False, "3,W,1048576,4096,1577808000000000\n3,R,0,8192,1577808001000000\n"),
    "tencent": ("tencent", False, "1538323200,2048,8,1,1063\n1538323201,0,16,0,1063\n"),
    "systor": ("systor", True, "Timestamp,Response,IOType,LUN,Offset,Size\n1456000001.0,0.0005,R,2,0,8192\n1456000000.0,0.000500000,W,2,1048576,4096\n"),
    "cloudphysics": ("cloudphysics", False, "version,time,op,size,lbn\n1,5000,2a,4096,2048\n1,5001,28,8192,0\n"),
}


def log(requests):
    """An MSR log of (seconds, "Read" or "Write", offset, size, latency in seconds)."""
    return "".join(f"{128166000000000000 + round(time * 1e7)},host,0,{kind},{offset},{size},{round(latency * 1e7)}\n"
                   for time, kind, offset, size, latency in requests)
