"""Fetches Debian's kernels from the mirror that this machine uses, and makes each ready to boot.

A series is such as "6.12", "6.12-rt" or "newest". The machine's own apt is only asked for its mirror.
"""
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "blktape-kernels"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
SUITES = ("bullseye", "bookworm", "trixie", "trixie-backports")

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

_one_apt = threading.Lock()


class Unavailable(Exception):
    pass


def output_of(*command):
    # Other tests run meanwhile, and remove the folder that they were in.
    return subprocess.run(command, capture_output=True, text=True, cwd="/").stdout


def own_apt():
    """The options for an apt that sees Debian's other suites too, and needs no root."""
    mirrors = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise Unavailable("apt knows no Debian mirror")
    home = CACHE / "apt"
    for folder in ("lists/partial", "cache", "none"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    (home / "sources.list").write_text("".join(f"deb [signed-by={KEYRING}] {mirrors[0]} {suite} main\n" for suite in SUITES))
    settings = {"Dir::Etc::SourceList": home / "sources.list", "Dir::Etc::SourceParts": home / "none", "Dir::State::Lists": home / "lists",
                "Dir::Cache": home / "cache", "Dir::State::status": "/dev/null", "Acquire::Languages": "none"}
    options = [f"-o{key}={value}" for key, value in settings.items()]
    # A suite that has left the mirror makes this fail, though the others are of use.
    output_of("apt-get", *options, "-qq", "update")
    return options


def packages_of(series, apt):
    number, _, flavour = series.partition("-")
    version = r"\d+\.\d+" if number == "newest" else re.escape(number)
    pattern = rf"linux-image-{version}\.\d+(-\d+|\+deb\d+)-{flavour and flavour + '-'}amd64"
    images = [name for name in output_of("apt-cache", *apt, "pkgnames", "linux-image-").split() if re.fullmatch(pattern, name)]
    if not images:
        raise Unavailable(f"the mirror has no Debian {series} kernel")
    image = max(images, key=lambda name: [int(part) for part in re.findall(r"\d+", name)])
    # A newer image is divided among several packages.
    return {image, *re.findall(r"Depends: (linux-(?:base|binary|modules)-\d\S*)", output_of("apt-cache", *apt, "depends", image))}


def build_initrd(folder):
    release = next((folder / "lib/modules").iterdir()).name
    subprocess.run(["depmod", "-b", folder, release], cwd=folder, check=True)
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


def unpack_packages(folder, choose):
    """`choose` gives their names from apt's options."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with _one_apt:
        apt = own_apt()
        fetched = subprocess.run(["apt-get", *apt, "-qq", "download", *choose(apt)], cwd=folder, capture_output=True, text=True)
    if fetched.returncode:
        raise Unavailable(f"cannot fetch Debian's {folder.name}: {fetched.stderr.strip()}")
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, folder], cwd=folder, check=True)
        package.unlink()


def folder_of(series):
    folder = CACHE / series
    if (folder / "initrd").exists():
        return folder
    unpack_packages(folder, lambda apt: packages_of(series, apt))
    if not (folder / "lib").exists():
        (folder / "lib").symlink_to("usr/lib")
    build_initrd(folder)
    return folder


def image_in(folder):
    return next(path for path in folder.rglob("vmlinuz*") if path.is_file())
