"""Boots one of Debian's kernels in QEMU and runs a bash script as root.

    PYTHONPATH=tests python3 -m guest.vm SERIES SCRIPT OUT [ARGUMENT...]

The guest's root is this machine's, read-only. The script starts in the repository, keeps its results
in $OUT and scratch files in $TMPDIR, and has two empty 1 GiB disks, /dev/vda and /dev/nvme0n1. A
third, an NVMe disk with two paths at PCI slots 10 and 11, is left without a driver so that it cannot take that name.
"""
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from guest import kernels
from guest.kernels import Unavailable

REPOSITORY = Path(__file__).resolve().parents[2]
os.environ["PATH"] += ":/usr/sbin:/sbin"

BOOT = """export PATH=/run/bin:/usr/sbin:/usr/bin:/sbin:/bin OUT=/run/out TMPDIR=/run/tmp HOME=/run/tmp
mkdir /run/bin /run/tmp
for place in proc:/proc sysfs:/sys devtmpfs:/dev debugfs:/sys/kernel/debug \\
        tracefs:/sys/kernel/tracing cgroup2:/sys/fs/cgroup; do
    busybox mount -t "${{place%:*}}" none "${{place#*:}}"
done
mkdir /dev/shm
ln -s /proc/self/fd /dev/fd
busybox hostname guest
echo '#!/bin/sh' >/run/bin/modprobe
echo 'exec /sbin/modprobe -d "$(cat /run/modules)" "$@"' >>/run/bin/modprobe
echo {kernel} >/run/modules
chmod +x /run/bin/modprobe
echo /run/bin/modprobe >/proc/sys/kernel/modprobe
echo none | tee /sys/bus/pci/devices/0000:00:1[01].0/driver_override >/dev/null
modprobe -a nvme virtio_blk
cd {repository} && bash {command}
echo $? >$OUT/.status
busybox poweroff -f
"""


def run(series, script, out, arguments=(), timeout=1800, console=None):
    """Gives the script's exit status, or None if the guest did not finish."""
    if platform.machine() != "x86_64":
        raise Unavailable("the guest runs this machine's programs, and its kernels are for x86-64")
    for tool in ("qemu-system-x86_64", "busybox", "cpio", "depmod", "xz", "apt-get"):
        if not shutil.which(tool):
            raise Unavailable(f"{tool} is not installed")

    kernel = kernels.folder_of(series)
    out = Path(out).resolve()
    out.mkdir(parents=True, exist_ok=True)
    (out / ".status").unlink(missing_ok=True)
    (out / ".boot").write_text(BOOT.format(kernel=shlex.quote(str(kernel)), repository=shlex.quote(str(REPOSITORY)),
                                           command=shlex.join([str(Path(script).resolve()), *arguments])))
    with tempfile.TemporaryDirectory() as disks:
        for name in ("virtio", "nvme", "shared"):
            with open(f"{disks}/{name}", "wb") as disk:
                disk.truncate(1 << 30)
        # With a thread for each CPU, QEMU can run stale code while the kernel patches a probe in, and the guest crashes.
        share = "security_model=none,multidevs=remap"
        subprocess.run([
            "timeout", "--foreground", str(timeout), "qemu-system-x86_64", "-nodefaults", "-no-reboot",
            "-accel", "tcg,thread=single", "-cpu", "max", "-smp", "2", "-m", "2G", "-display", "none",
            "-serial", "stdio", "-kernel", kernels.image_in(kernel), "-initrd", kernel / "initrd",
            "-append", "console=ttyS0 quiet loglevel=1 panic=-1 softlockup_panic=1 mitigations=off",
            "-virtfs", f"local,mount_tag=root,path=/,readonly=on,{share}",
            "-virtfs", f"local,mount_tag=out,path={out},{share}",
            "-drive", f"if=virtio,format=raw,discard=unmap,file={disks}/virtio",
            "-drive", f"if=none,id=nvme,format=raw,discard=unmap,file={disks}/nvme",
            "-device", "nvme,drive=nvme,serial=blktape",
            "-drive", f"if=none,id=shared,format=raw,discard=unmap,file={disks}/shared",
            "-device", "nvme-subsys,id=subsystem", "-device", "nvme,id=first,addr=10,serial=paths,subsys=subsystem",
            "-device", "nvme,addr=11,serial=paths,subsys=subsystem", "-device", "nvme-ns,bus=first,drive=shared,shared=on",
        ], cwd=out, stdin=subprocess.DEVNULL, stdout=console, stderr=console)
    return int((out / ".status").read_text()) if (out / ".status").exists() else None


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    status = run(*sys.argv[1:4], sys.argv[4:])
    sys.exit(124 if status is None else status)
