-- The rankings of rank_fleet.py, for as many traces as one machine holds. In the folder of the exports:
--
--     duckdb < rank_fleet.sql

-- A bio with a parent is the same I/O once more, on a lower layer. Saves that overlap repeat their
-- I/O, which only one of them may have seen to its end.
WITH once AS (
    SELECT host, max(bytes) AS bytes, min(error) AS error, max(q2c_ns) AS q2c_ns
    FROM read_json('ios/*', format = 'newline_delimited',
                   columns = {host: 'TEXT', wall_ns: 'BIGINT', device: 'TEXT', sector: 'UBIGINT', parent: 'BIGINT',
                              bytes: 'BIGINT', error: 'BIGINT', q2c_ns: 'BIGINT'})
    WHERE parent IS NULL GROUP BY host, wall_ns, device, sector, CASE WHEN wall_ns IS NULL THEN uuid() END)
SELECT host, count(*) AS ios, sum(bytes)::BIGINT AS bytes, count(*) FILTER (error != 0) AS failed,
       count(*) FILTER (q2c_ns IS NULL) AS untimed, round(quantile_cont(q2c_ns, 0.99) / 1e6, 3) AS p99_ms
FROM once GROUP BY ALL ORDER BY p99_ms DESC, host;

-- Each trace votes for its likeliest cause.
SELECT causes[1].kind AS kind, causes[1].comm AS comm, count(DISTINCT host) AS hosts, count(*) AS traces
FROM read_json('why/*', columns = {host: 'TEXT', causes: 'STRUCT(kind TEXT, comm TEXT)[]'})
WHERE len(causes) > 0 GROUP BY ALL ORDER BY hosts DESC, traces DESC, kind, comm NULLS FIRST;
