"""The same two requests in each format of text: a write of 4 KiB at 1 MiB, and then a read of 8 KiB at 0."""

FTRACE_BODIES = ("block_rq_issue: 8,0 WS 4096 () 2048 + 8 {prio}[my app-2]", "block_rq_complete: 8,0 WS () 2048 + 8 {prio}[0]",
                 "block_rq_issue: 8,0 R 0 () 0 + 16 {prio}[my app-2]", "block_rq_complete: 8,0 R () 0 + 16 {prio}[0]")


def ftrace(prefix, prio="", heading="", after=""):
    times = ("10.000000", "10.000500", "11.000000", "11.000500")
    return heading + "".join(prefix.format(time=time) + body.format(prio=prio) + "\n" + after for time, body in zip(times, FTRACE_BODIES))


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
    "iolog 2": ("fio", False, "fio version 2 iolog\n/dev/sdx add\n/dev/sdx open\n/dev/sdx write 1048576 4096\n"
                              "/dev/sdx wait 1000000 0\n/dev/sdx read 0 8192\n/dev/sdx close\n"),
    "iolog 3": ("fio", False, "fio version 3 iolog\n1 a file add\n5 a file write 1048576 4096\n1000005 a file read 0 8192\n"),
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
