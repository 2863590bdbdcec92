-- Programs whose load or latency in the last 7 days is twice or half that of the 7 days before, or that have come or gone.
-- Rates are for the time in which the host has rows, so a week that is only partly exported still compares.
WITH recent AS (
    SELECT *, floor(((SELECT max(end_ns) FROM ledger) - end_ns) / 604800e9) AS weeks_ago FROM ledger WHERE subject = 'request'),
seen AS (
    SELECT host, weeks_ago, sum(length) / 1e9 AS seconds
    FROM (SELECT host, weeks_ago, max(end_ns - start_ns) AS length FROM recent WHERE weeks_ago < 2 GROUP BY host, weeks_ago, floor(end_ns / 1e9)) steps
    GROUP BY host, weeks_ago),
weeks AS (
    SELECT host, device, coalesce(comm, '-') AS comm, class, weeks_ago, sum(r.count) / max(seconds) AS iops, sum(served_ns) / nullif(sum(timed), 0) / 1e6 AS ms
    FROM recent r JOIN seen USING (host, weeks_ago)
    WHERE host IN (SELECT host FROM seen GROUP BY host HAVING count(*) = 2)
    GROUP BY host, device, comm, class, weeks_ago),
pairs AS (
    SELECT host, device, comm, class,
           sum(CASE weeks_ago WHEN 1 THEN iops ELSE 0 END) AS iops_before, sum(CASE weeks_ago WHEN 0 THEN iops ELSE 0 END) AS iops_now,
           max(CASE weeks_ago WHEN 1 THEN ms END) AS ms_before, max(CASE weeks_ago WHEN 0 THEN ms END) AS ms_now
    FROM weeks GROUP BY host, device, comm, class)
SELECT host, device, comm, class, round(iops_before, 1) AS iops_before, round(iops_now, 1) AS iops_now, round(ms_before, 2) AS ms_before, round(ms_now, 2) AS ms_now
FROM pairs
WHERE greatest(iops_before, iops_now) >= 1
  AND (iops_now >= 2 * iops_before OR iops_before >= 2 * iops_now OR ms_now >= 2 * ms_before OR ms_before >= 2 * ms_now)
ORDER BY round(abs(iops_now * coalesce(ms_now, 0) - iops_before * coalesce(ms_before, 0))) DESC, host, device, comm, class
LIMIT 50;
