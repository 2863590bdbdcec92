-- The hosts whose programs have lost most time to incidents, with the mean time of a request on their disks.
WITH delays AS (
    SELECT host, count(*) AS incidents, sum(extra_ns) / 1e9 AS delay_s FROM incidents GROUP BY host),
disks AS (
    SELECT host, sum(l.count) AS requests, sum(failed) AS failed, sum(served_ns) / nullif(sum(timed), 0) / 1e6 AS mean_ms
    FROM ledger l JOIN devices USING (host, day, device)
    WHERE subject = 'request' AND NOT is_stacked GROUP BY host)
SELECT host, coalesce(incidents, 0) AS incidents, round(coalesce(delay_s, 0), 1) AS delay_s, requests, failed, round(mean_ms, 2) AS mean_ms
FROM disks LEFT JOIN delays USING (host)
ORDER BY delay_s DESC, mean_ms DESC, host
LIMIT 20;
