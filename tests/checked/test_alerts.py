"""promtool's judgement of the metrics and of the alert rules."""
import json
from pathlib import Path

import harness
import prometheus

RULES = harness.ROOT / "packaging/alerts.yml"


class Alerts(harness.Case):
    def test_metrics_are_valid(self):
        for trace in ("incidents/hung.blktape", "incidents/errors.blktape", "why/container.blktape", "format/names.blktape"):
            self.call(prometheus.program("promtool"), "check", "metrics", input=self.analyze("metrics", harness.DATA / trace, binary=True).stdout)

    def firing(self, *expected, **series):
        """With these series, one sample a minute, just these alerts fire after 15 minutes."""
        check = dict(expr='count by (alertname) (ALERTS{alertstate="firing"})', eval_time="15m",
                     exp_samples=[dict(labels=f'{{alertname="{name}"}}', value=1) for name in expected])
        Path("test.yml").write_text(json.dumps(dict(rule_files=[str(RULES)], tests=[dict(
            interval="1m", input_series=[dict(series=name, values=values) for name, values in series.items()], promql_expr_test=[check])])))
        self.call(prometheus.program("promtool"), "test", "rules", "test.yml")

    def test_rules_fire_only_when_they_should(self):
        self.call(prometheus.program("promtool"), "check", "rules", RULES)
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
        self.firing("StorageErrors", **healthy, blktape_file_errors_total="_x13 1x8")
