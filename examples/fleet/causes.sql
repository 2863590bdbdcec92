-- Causes, by the number of hosts that have suffered from them.
SELECT kind, coalesce(comm, '-') AS culprit, count(DISTINCT host) AS hosts, count(*) AS incidents, round(sum(extra_ns) / 1e9, 1) AS delay_s
FROM incidents
GROUP BY kind, comm
ORDER BY hosts DESC, delay_s DESC, kind, culprit;
