-- Disks that take at least twice as long as their peers: those of the same model, with as many requests in flight, of the same class and size.
-- The load is the number in flight and not the rate, because disks at their limit all have one rate, however long their queues are.
WITH steps AS (
    SELECT host, device, model, class, start_ns, end_ns, sum(timed) AS timed, sum(served_ns) AS served_ns, sum(l.bytes) / sum(l.count) AS size
    FROM ledger l JOIN devices USING (host, day, device)
    WHERE subject = 'request' AND model IS NOT NULL AND NOT is_stacked AND timed > 0 AND end_ns > start_ns
    GROUP BY host, device, model, class, start_ns, end_ns),
loads AS (
    SELECT *, floor(log2(greatest(size, 4096))) AS size_level,
           floor(2 * log2(greatest(sum(served_ns) OVER (PARTITION BY host, device, start_ns, end_ns) / (end_ns - start_ns), 1))) AS depth_level
    FROM steps),
own AS (
    SELECT host, device, model, class, size_level, depth_level, sum(timed) AS requests,
           median(served_ns / timed) AS latency
    FROM loads GROUP BY host, device, model, class, size_level, depth_level),
peers AS (
    SELECT model, class, size_level, depth_level, median(latency) AS usual
    FROM own GROUP BY model, class, size_level, depth_level HAVING count(*) >= 5),
disks AS (
    SELECT host, device, model, class, sum(requests) AS requests,
           sum(requests * latency) / sum(requests) / 1e6 AS ms, sum(requests * usual) / sum(requests) / 1e6 AS peers_ms
    FROM own JOIN peers USING (model, class, size_level, depth_level)
    GROUP BY host, device, model, class)
SELECT host, device, model, class, requests, round(ms, 2) AS ms, round(peers_ms, 2) AS peers_ms, round(ms / peers_ms, 1) AS times
FROM disks
WHERE requests >= 100 AND peers_ms > 0 AND ms >= 2 * peers_ms
ORDER BY times DESC, host, device, class;
