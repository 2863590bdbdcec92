"""Exports the watches of 1,000 simulated hosts, and runs the queries of examples/fleet on them in DuckDB and in Spark.

    tests/stage_fleet.py [--build DIR] [--engines DIR] [HOSTS]

It installs the engines from conda-forge with micromamba, unless their folder has them.
"""
import argparse
import contextlib
import os
import random
import subprocess
import tempfile
from pathlib import Path

import harness
import native
import simulator
from bench.measure import call
from classic import MS
from guest import kernels

SECOND, WEEK = 1000 * MS, 7 * 86400 * 1000 * MS
# The time of a request, and how many it serves at once.
MODELS = {"Flash 960": (0.1 * MS, 16), "Flash 3840": (0.3 * MS, 8), "Spindle 8T": (6 * MS, 1)}


def write_watch(path, host, model, wall, pace, depths, size, comm="db"):
    """One disk, which has that many requests in flight in each second. Past its channels they queue."""
    trace = native.Trace(hold=63 | simulator.HOLDS_SUMS, host=host, wall=wall, uuid=f"{random.getrandbits(128):032x}", devi=[dict(numb=native.SDA, name="sda", modl=model)])
    service, channels = MODELS[model]
    for second, depth in enumerate(depths):
        latency = int((service + size / 500e6 * SECOND) * pace(second) * max(1, depth / channels) * random.uniform(0.85, 1.15))
        count = max(1, int(depth * SECOND / latency))
        times = (count, count * latency, 2 * latency)
        numbers = {104: count, 111: times[1], 112: count * size, **dict(zip(range(120, 126), times * 2))}
        trace.add(simulator.SUMS, (second + 1) * SECOND, value=SECOND, detail=simulator.REQUESTS, flags=simulator.ISSUE | simulator.FS, cpu=native.NO_CPU,
                  task=native.task(comm, 0), payload=b"".join(bytes((place, 8)) + number.to_bytes(8, "little") for place, number in numbers.items()))
    trace.write(path, (len(depths) + 1) * SECOND)


def simulate(count):
    """Gives the hosts with a slow disk, those with a stall, and those whose load has grown."""
    hosts = [f"host{number}" for number in range(count)]
    slow, busy, stalled, grown = hosts[:10], hosts[10:110], hosts[110:115], hosts[115:118]
    for host in hosts:
        os.makedirs(f"hosts/{host}")
        model, size, make = random.choice(list(MODELS)), random.choice((4096, 4096, 1 << 18)), random.uniform(0.8, 1.25)
        usual = random.uniform(16, 256) if host in busy else random.uniform(0.3, 6)
        factor = random.uniform(3, 10) if host in slow else 1
        for week in (0, 1):
            depths = [usual * random.uniform(0.9, 1.1) / (10 if host in grown and not week else 1) for _ in range(30)]
            write_watch(f"hosts/{host}/week{week}.blktape", host, model, 1_800_000_000 * SECOND + week * WEEK,
                        lambda second: make * factor * (50 if host in stalled and week and second in (20, 21) else 1), depths, size)
    return slow, stalled, grown


def cells(text):
    def value(word):
        with contextlib.suppress(ValueError):
            return float(word)
        return word
    return [[value(word) for word in line.split("\t")] for line in text.splitlines()]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--build", type=Path, default=harness.BUILD)
    parser.add_argument("--engines", type=Path, default=kernels.CACHE / "engines")
    parser.add_argument("hosts", type=int, nargs="?", default=1000)
    options = parser.parse_args()
    harness.BUILD, engines = options.build.resolve(), options.engines.resolve()
    if not (engines / "bin/spark-sql").exists():
        subprocess.run(["micromamba", "create", "-qy", "-p", engines, "-c", "conda-forge", "duckdb-cli", "pyspark", "openjdk=17"], check=True)
    spark, = engines.glob("lib/python3.[0-9][0-9]/site-packages/pyspark")
    java = {"JAVA_HOME": str(engines / "lib/jvm")} if (engines / "lib/jvm").exists() else {}
    queries = sorted((harness.ROOT / "examples/fleet").glob("*.sql"))
    random.seed(1)
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
        slow, stalled, grown = simulate(options.hosts)
        for _ in range(2):
            call(harness.program("convert"), "--to", "tables", "-o", "fleet", "hosts")
        Path("all.sql").write_text("SELECT 'next';\n".join(query.read_text() for query in queries))
        said = dict(duckdb=call(engines / "bin/duckdb", "-init", "duckdb.sql", "-list", "-separator", "\t", "-noheader", "-f", "../all.sql", cwd="fleet"),
                    spark=call(spark / "bin/spark-sql", "--master", "local-cluster[2,1,1024]", "--conf", "spark.ui.enabled=false", "--conf", "spark.sql.shuffle.partitions=2",
                               "-S", "-i", "spark.sql", "-f", "../all.sql", cwd="fleet", env={**os.environ, **java, "SPARK_HOME": str(spark), "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}))
    duckdb, spark = ({query.stem: cells(part) for query, part in zip(queries, text.split("next\n"))} for text in said.values())
    checks = {"both engines give the same rows": duckdb == spark and len(duckdb) == len(queries),
              "fail_slow finds the slow disks and no other": sorted(row[0] for row in duckdb["fail_slow"]) == sorted(slow),
              "worst_hosts begins with those that stalled": {row[0] for row in duckdb["worst_hosts"][:len(stalled)]} == set(stalled),
              "causes has their devices": [row[:3] for row in duckdb["causes"]] == [["device", "-", len(stalled)]],
              "changes has those whose load has grown, and no other": {row[0] for row in duckdb["changes"]} == set(grown)}
    for name, holds in checks.items():
        print("passed " if holds else "failed ", name)
    raise SystemExit(None if all(checks.values()) else "\n".join(said.values()))


if __name__ == "__main__":
    main()
