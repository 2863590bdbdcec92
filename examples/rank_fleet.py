"""Ranks hosts by their latency, and causes by the hosts that suffer from them.

    spark-submit rank_fleet.py EXPORTS RESULTS

EXPORTS is a folder with `blktape-analyze ios --jsonl` in ios/, and `blktape-analyze why --json` in why/.
The two rankings go to RESULTS/hosts and RESULTS/causes, as JSON Lines.
"""
import sys

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

IO = "host STRING, wall_ns LONG, device STRING, sector LONG, parent LONG, bytes LONG, error LONG, q2c_ns LONG"
WHY = "host STRING, causes ARRAY<STRUCT<kind STRING, comm STRING>>"


def rank_hosts(ios: DataFrame) -> DataFrame:
    """A bio with a parent is the same I/O once more, on a lower layer.

    Saves that overlap repeat their I/O, which only one of them may have seen to its end.
    """
    moment = F.coalesce(F.col("wall_ns"), -F.monotonically_increasing_id())
    once = (ios.where("parent IS NULL").withColumn("moment", moment).groupBy("host", "moment", "device", "sector")
            .agg(F.max("bytes").alias("bytes"), F.min("error").alias("error"), F.max("q2c_ns").alias("q2c_ns")))
    return (once.groupBy("host")
            .agg(F.count("*").alias("ios"), F.sum("bytes").alias("bytes"),
                 F.count(F.when(F.col("error") != 0, 1)).alias("failed"),
                 F.count(F.when(F.col("q2c_ns").isNull(), 1)).alias("untimed"),
                 F.round(F.percentile("q2c_ns", 0.99) / 1e6, 3).alias("p99_ms"))
            .orderBy(F.desc("p99_ms"), "host"))


def rank_causes(verdicts: DataFrame) -> DataFrame:
    """Each trace votes for its likeliest cause."""
    return (verdicts.where(F.size("causes") > 0).select("host", F.col("causes")[0].alias("cause"))
            .groupBy(F.col("cause.kind").alias("kind"), F.col("cause.comm").alias("comm"))
            .agg(F.countDistinct("host").alias("hosts"), F.count("*").alias("traces"))
            .orderBy(F.desc("hosts"), F.desc("traces"), "kind", "comm"))


def main(exports: str, results: str) -> None:
    spark = SparkSession.builder.appName("rank_fleet").getOrCreate()
    ios = spark.read.json(f"{exports}/ios", schema=IO, mode="FAILFAST")
    verdicts = spark.read.json(f"{exports}/why", schema=WHY, multiLine=True, mode="FAILFAST")
    rank_hosts(ios).coalesce(1).write.json(f"{results}/hosts", ignoreNullFields=False)
    rank_causes(verdicts).coalesce(1).write.json(f"{results}/causes", ignoreNullFields=False)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
