"""Takes the README's four steps in a clean Debian guest with systemd, from the packages of `make deb`, with a reboot after the stall.

    tests/stage_journey.py PACKAGE...

It needs root, for debootstrap.
"""
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.measure import call
from guest import kernels

NAMES = "tillserver|ledgerd|takings|fsfreeze"
STEPS = """#!/bin/bash
exec >>/root/log 2>&1
set -x
cd /root
if [ ! -e stalled ]; then
	mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 /dev/vdb && mount /dev/vdb /srv
	systemctl enable --now blktape-watch
	until blktape status; do sleep 2; done
	cp /usr/bin/dd /usr/local/bin/ledgerd
	(set +x; while sleep 0.05; do echo paid; done) | ledgerd of=/srv/takings bs=5 oflag=dsync &
	sleep 20; fsfreeze -f /srv; sleep 8; fsfreeze -u /srv; sleep 15
	touch stalled
	exec systemctl reboot
fi
until blktape status; do sleep 2; done
blktape incidents && blktape why && blktape share -o stall && blktape why --json >ours.json && blktape why --json stall.blktape >theirs.json
blktape ios --json stall.blktape >shown.txt; blktape info --json stall.blktape >>shown.txt
systemctl poweroff
"""
UNIT = "[Service]\nType=idle\nExecStart=/root/steps\n[Install]\nWantedBy=multi-user.target\n"


def make_image(root, packages):
    mirror = kernels.output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]
    release = re.search(r"VERSION_CODENAME=(\w+)", Path("/etc/os-release").read_text())[1]
    call("debootstrap", "--variant=minbase", "--include=systemd-sysv,udev,linux-image-cloud-amd64", release, root, mirror)
    copies = [shutil.copy(package, root / "tmp") for package in packages]
    call("chroot", root, "apt-get", "install", "-y", *(f"/tmp/{Path(copy).name}" for copy in copies))
    (root / "etc/hostname").write_text("tillserver\n")
    (root / "root/steps").write_text(STEPS)
    (root / "root/steps").chmod(0o755)
    (root / "etc/systemd/system/steps.service").write_text(UNIT)
    call("chroot", root, "systemctl", "enable", "steps")
    call("mkfs.ext4", "-q", "-d", root, root.with_name("system"), "2G")
    call("truncate", "-s", "256M", root.with_name("data"))


def main():
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        make_image(home / "root", sys.argv[1:])
        subprocess.run(["timeout", "900", "qemu-system-x86_64", "-nodefaults", "-accel", "tcg,thread=single", "-cpu", "max", "-smp", "2", "-m", "1G", "-display", "none",
                        "-kernel", home / "root/vmlinuz", "-initrd", home / "root/initrd.img", "-append", "root=/dev/vda rw mitigations=off",
                        *(word for disk in ("system", "data") for word in ("-drive", f"if=virtio,format=raw,file={home / disk}"))])
        files = {name: subprocess.run(["debugfs", "-R", f"cat /root/{name}", home / "system"], capture_output=True).stdout.decode(errors="replace")
                 for name in ("log", "ours.json", "theirs.json", "stall.html", "shown.txt")}
    print(files["log"])
    ours, theirs = (json.loads(files[name])["causes"][0] for name in ("ours.json", "theirs.json"))
    checks = {"why finds the freeze after the reboot": (ours["kind"], "ledgerd" in ours["victims"]) == ("freeze", True),
              "the colleague's why agrees": theirs["kind"] == ours["kind"],
              "the shared files hold no name": all(files.values()) and not re.search(NAMES, files["stall.html"] + files["shown.txt"] + files["theirs.json"])}
    for name, holds in checks.items():
        print("passed " if holds else "failed ", name)
    raise SystemExit(not all(checks.values()))


if __name__ == "__main__":
    main()
