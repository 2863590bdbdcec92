"""Debian's Prometheus, and reading its text format."""
import json
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import harness

RULES = harness.ROOT / "packaging/alerts.yml"


def program(name):
    """The packages are only unpacked, since installing them would start servers."""
    folder = harness.BUILD / "prometheus"
    if not (folder / "usr/bin" / name).exists():
        if not shutil.which("apt-get"):
            raise unittest.SkipTest("Debian's Prometheus needs apt-get")
        folder.mkdir(exist_ok=True)
        for package in ("prometheus", "prometheus-node-exporter", "promtool"):  # the last is new in Debian 13
            subprocess.run(["apt-get", "download", package], cwd=folder, capture_output=True)
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
    if not (folder / "usr/bin" / name).exists():
        raise unittest.SkipTest(f"apt-get could not download {name}")
    return folder / "usr/bin" / name


def samples(text):
    """By name without its prefix, and the values of the labels: {("bytes_total", "sda", "read"): 4096.0}."""
    lines = re.findall(r"^blktape_(\w+)(?:\{(.*)\})? (\S+)$", text, re.M)
    found = {(name, *re.findall(r'="((?:[^"\\]|\\.)*)"', labels)): float(value) for name, labels, value in lines}
    assert len(found) == len(lines), "a series is there twice"
    return found


def assert_firing(case, expected, series, at):
    """With these series, one sample a minute, just these alerts fire at that time."""
    check = dict(expr='count by (alertname) (ALERTS{alertstate="firing"})', eval_time=at,
                 exp_samples=[dict(labels=f'{{alertname="{name}"}}', value=1) for name in expected])
    Path("test.yml").write_text(json.dumps(dict(rule_files=[str(RULES)], tests=[dict(
        interval="1m", input_series=[dict(series=name, values=values) for name, values in series.items()], promql_expr_test=[check])])))
    case.call(program("promtool"), "test", "rules", "test.yml")
