#!/usr/bin/env python3
"""wheel.py LIBRARY COMMAND ARCH VERSION FOLDER: packs the driver and the command as a wheel in FOLDER.

PyOpenCL's own wheels carry a loader that reads the .icd files in pyopencl/.libs and finds libraries there.
"""

import base64
import hashlib
import re
import subprocess
import sys
import zipfile
from pathlib import Path


def platform_tag(programs: list[Path], arch: str) -> str:
    """Names the oldest C library that has every symbol that the programs need."""
    headers = subprocess.run(["readelf", "-V", *programs], capture_output=True, text=True, check=True).stdout
    minor = max(int(number) for number in re.findall(r"GLIBC_2\.(\d+)", headers))
    return f"manylinux_2_{minor}_{arch}"


def record_line(name: str, contents: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(contents)}\n"


def pack(library: Path, command: Path, arch: str, version: str, folder: Path) -> Path:
    name, tag = f"gantry_opencl-{version}", f"py3-none-{platform_tag([library, command], arch)}"
    about = f"Name: gantry-opencl\nVersion: {version}\nSummary: An OpenCL driver for CPUs\nLicense: MIT\n"
    files = {
        f"pyopencl/.libs/{library.name}": library.read_bytes(),
        "pyopencl/.libs/gantry.icd": f"{library.name}\n".encode(),
        f"{name}.data/scripts/gantry": command.read_bytes(),
        f"{name}.dist-info/LICENSE": (Path(__file__).parent.parent / "LICENSE").read_bytes(),
        f"{name}.dist-info/METADATA": f"Metadata-Version: 2.1\n{about}".encode(),
        f"{name}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    record = f"{name}.dist-info/RECORD"
    files[record] = ("".join(record_line(*file) for file in files.items()) + f"{record},,\n").encode()
    wheel = folder / f"{name}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, contents in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if "/scripts/" in path else 0o100644) << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    return wheel


if __name__ == "__main__":
    if len(sys.argv) != 6:
        sys.exit(__doc__)
    print(pack(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4], Path(sys.argv[5])))
