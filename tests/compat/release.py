#!/usr/bin/env python3
"""Records a release's interfaces, or checks that a library keeps to a recorded one.

release.py record MESON_BUILD_FOLDER
release.py check LIBRARY RECORDED_XML
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
HEADERS = HERE.parent.parent / "include/gemmrt"
LIBRARY_WITH_TYPES = "tests/compat/libgemmrt_with_types.so"
EXIT_SKIPPED = 77
ABIDW = (
    "abidw",
    "--drop-private-types",
    "--drop-undefined-syms",
    "--exported-interfaces-only",
    "--no-architecture",
    "--no-comp-dir-path",
    "--no-corpus-path",
    "--no-elf-needed",
    "--no-parameter-names",
    "--no-show-locs",
)


def describe(library: Path, xml: Path) -> None:
    subprocess.run([*ABIDW, "--headers-dir", HEADERS, "--out-file", xml, library], check=True)


def growable_structs(tree: ElementTree.ElementTree) -> list[ElementTree.Element]:
    first_is_size = "data-member[@layout-offset-in-bits='0']/var-decl[@name='size']"
    return [struct for struct in tree.iter("class-decl") if struct.find(first_is_size) is not None]


def drop_appended_fields(current: Path, recorded: Path) -> None:
    """Structs that begin with `size` may grow. abidiff's rule for that hides other changes too."""
    recorded_bits = {
        struct.attrib["name"]: int(struct.attrib["size-in-bits"])
        for struct in growable_structs(ElementTree.parse(recorded))
    }
    tree = ElementTree.parse(current)
    for struct in growable_structs(tree):
        bits = int(struct.attrib["size-in-bits"])
        bits = min(bits, recorded_bits.get(struct.attrib["name"], bits))
        struct.set("size-in-bits", str(bits))
        for member in struct.findall("data-member"):
            if int(member.attrib["layout-offset-in-bits"]) >= bits:
                struct.remove(member)
    tree.write(current)


def check(library: Path, recorded: Path) -> int:
    if shutil.which("abidiff") is None:
        print("abidiff is not installed")
        return EXIT_SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        current = Path(folder, "abi.xml")
        describe(library, current)
        drop_appended_fields(current, recorded)
        command = ["abidiff", "--no-added-syms", str(recorded), str(current)]
        return subprocess.run(command, check=False).returncode


def record(build: Path) -> int:
    header = (HEADERS / "gemmrt.h").read_text()
    release = HERE / ".".join(re.findall(r"#define GEMMRT_VERSION_M\w+ (\d+)", header))
    subprocess.run(["ninja", "-C", build, LIBRARY_WITH_TYPES], check=True)
    shutil.copytree(HEADERS, release / "gemmrt", dirs_exist_ok=True)
    describe(build / LIBRARY_WITH_TYPES, release / "abi.xml")
    print(f"Recorded {release}. If it is new, give it a tuning.txt and list it in meson.build.")
    return 0


def main() -> int:
    match sys.argv[1:]:
        case ["record", build]:
            return record(Path(build))
        case ["check", library, recorded]:
            return check(Path(library), Path(recorded))
    print(__doc__, file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
