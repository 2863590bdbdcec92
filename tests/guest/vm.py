"""Boots one of Debian's kernels in QEMU and runs a bash script as root.

    tests/guest/vm.py SERIES SCRIPT OUT [ARGUMENT...]

The guest's root is this machine's, read-only. The script starts in the repository, keeps its results
in $OUT and scratch files in $TMPDIR, and has two empty 1 GiB disks, /dev/vda and /dev/nvme0n1. A
third, an NVMe disk with two paths at PCI slots 10 and 11, is left without a driver so that it cannot take that name.
"""
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "blktape-kernels"
os.environ["PATH"] += ":/usr/sbin:/sbin"

NINE_P = "-t 9p -o trans=virtio,version=9p2000.L,msize=524288"

INIT = f"""#!/busybox sh
/busybox mkdir /new
for module in /modules/*; do /busybox insmod $module; done
/busybox mount {NINE_P},cache=loose,ro root /new
/busybox mount -t tmpfs run /new/run
/busybox mkdir /new/run/out
/busybox mount {NINE_P} out /new/run/out
exec /busybox switch_root /new /bin/bash /run/out/.boot
"""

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


class Unavailable(Exception):
    pass


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options).stdout


def find_package(series):
    for meta in (f"linux-image-{series}-amd64", "linux-image-amd64"):
        found = re.search(rf"Depends: (linux-image-{re.escape(series)}\.\S+)", output_of("apt-cache", "depends", meta))
        if found:
            return found[1]
    return None


def download(series, folder):
    package = find_package(series)
    return package and not subprocess.run(["apt-get", "-qq", "download", package], cwd=folder,
                                          capture_output=True).returncode


def build_initrd(folder):
    release = next((folder / "lib/modules").iterdir()).name
    subprocess.run(["depmod", "-b", folder, release], check=True)
    staging = folder / "staging"
    (staging / "modules").mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), staging)
    (staging / "init").write_text(INIT)
    (staging / "init").chmod(0o755)

    needed = output_of("modprobe", "-d", folder, "-S", release, "-Da", "virtio_pci", "9pnet_virtio", "9p")
    for order, module in enumerate(dict.fromkeys(re.findall(r"^insmod (.*\.ko\S*)", needed, re.M))):
        with open(staging / "modules" / f"{order:02}.ko", "wb") as copy:
            subprocess.run(["xz", "-dcf", module], stdout=copy, check=True)
    names = "\n".join(str(path.relative_to(staging)) for path in sorted(staging.rglob("*")))
    subprocess.run(["cpio", "--quiet", "-oH", "newc", "-O", folder / "initrd"], input=names, text=True,
                   cwd=staging, check=True)


def kernel_folder(series):
    folder = CACHE / series
    if (folder / "initrd").exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if not download(series, folder) and os.geteuid() == 0:
        subprocess.run(["apt-get", "-qq", "update"], capture_output=True)
        download(series, folder)
    package = next(folder.glob("*.deb"), None)
    if not package:
        raise Unavailable(f"apt has no Debian {series} kernel to download")
    subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
    package.unlink()
    if not (folder / "lib").exists():
        (folder / "lib").symlink_to("usr/lib")
    build_initrd(folder)
    return folder


def run(series, script, out, arguments=(), timeout=1100, console=None):
    """Gives the script's exit status, or None if the guest did not finish."""
    if platform.machine() != "x86_64":
        raise Unavailable("the guest runs this machine's programs, and its kernels are for x86-64")
    for tool in ("qemu-system-x86_64", "busybox", "cpio", "depmod", "xz", "apt-get"):
        if not shutil.which(tool):
            raise Unavailable(f"{tool} is not installed")

    kernel = kernel_folder(series)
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
            "-serial", "stdio", "-kernel", next(kernel.glob("boot/vmlinuz-*")), "-initrd", kernel / "initrd",
            "-append", "console=ttyS0 quiet loglevel=1 panic=-1 softlockup_panic=1 mitigations=off",
            "-virtfs", f"local,mount_tag=root,path=/,readonly=on,{share}",
            "-virtfs", f"local,mount_tag=out,path={out},{share}",
            "-drive", f"if=virtio,format=raw,discard=unmap,file={disks}/virtio",
            "-drive", f"if=none,id=nvme,format=raw,discard=unmap,file={disks}/nvme",
            "-device", "nvme,drive=nvme,serial=blktape",
            "-drive", f"if=none,id=shared,format=raw,discard=unmap,file={disks}/shared",
            "-device", "nvme-subsys,id=subsystem", "-device", "nvme,id=first,addr=10,serial=paths,subsys=subsystem",
            "-device", "nvme,addr=11,serial=paths,subsys=subsystem", "-device", "nvme-ns,bus=first,drive=shared,shared=on",
        ], stdin=subprocess.DEVNULL, stdout=console, stderr=console)
    return int((out / ".status").read_text()) if (out / ".status").exists() else None


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    status = run(*sys.argv[1:4], sys.argv[4:])
    sys.exit(124 if status is None else status)
