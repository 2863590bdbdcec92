"""promtool's judgement of the metrics and of the alert rules."""
import harness
import prometheus


class Alerts(harness.Case):
    def test_metrics_are_valid(self):
        for trace in ("incidents/hung.blktape", "incidents/errors.blktape", "why/container.blktape", "format/names.blktape"):
            self.call(prometheus.program("promtool"), "check", "metrics", input=self.analyze("metrics", harness.DATA / trace, binary=True).stdout)

    def firing(self, *expected, at="15m", **series):
        prometheus.assert_firing(self, expected, series, at)

    def test_rules_fire_only_when_they_should(self):
        self.call(prometheus.program("promtool"), "check", "rules", prometheus.RULES)
        written = self.analyze("metrics", harness.DATA / "incidents/hung.blktape").stdout
        stuck, errors, fresh = 'blktape_oldest_stuck_seconds{device="d0"}', 'blktape_errors_total{device="d0",operation="write"}', "blktape_update_timestamp_seconds"
        syncs = ['blktape_file_operation_duration_seconds_bucket{device="dm-0",operation="fsync",le="%s"}' % bound for bound in ("0.25", "1", "+Inf")]
        for series in (stuck, errors, fresh, *syncs):
            self.assertIn(f"\n{series} ", written)
        healthy = {stuck: "0x20", errors: "3x20", fresh: "0+60x20", **dict.fromkeys(syncs, "0+100x20")}
        self.firing(**healthy)
        self.firing("StorageHangs", **{**healthy, stuck: "0x13 30+60x6"})
        self.firing("StorageErrors", **{**healthy, errors: "3x12 4x8"})
        self.firing("StorageErrors", **{**healthy, errors: "_x13 1x8"})
        self.firing("SlowSyncs", **{**healthy, syncs[0]: "0+90x20"})
        self.firing("BlktapeMetricsAreStale", **{**healthy, fresh: "60x20"})
        self.firing("BlktapeMetricsAreStale", **{**healthy, fresh: "0 60 stale"})
        self.firing("BlktapeMetricsAreStale", **{**healthy, fresh: "0 60 stale", "up": "1x200"}, at="3h")
        for gone in ("1 1 0x200", "1 1 stale"):
            self.firing(**{fresh: "0 60 stale", "up": gone})
        self.firing(**{fresh: "0 60 stale"}, at="3h")
        self.firing("StorageErrors", **healthy, blktape_file_errors_total="_x13 1x8")
