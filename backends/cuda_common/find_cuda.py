#!/usr/bin/env python3
"""Print where the CUDA Toolkit is, for the build.

With "nvcc" it prints the compiler. With a header's name it prints the folder that has it.
It prints nothing for what it does not find.
"""

import os
import shutil
import site
import sys
from pathlib import Path


def toolkit_roots() -> list[Path]:
    """Folders that may hold a toolkit or a part of one, the most deliberate choice first."""
    roots = [Path(os.environ[name]) for name in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(name)]
    if on_path := shutil.which("nvcc"):
        roots += [Path(on_path).parent.parent, Path(on_path).resolve().parent.parent]
    roots.append(Path("/usr/local/cuda"))
    for packages in [*site.getsitepackages(), site.getusersitepackages()]:
        wheels = ("cu13", "cuda_nvcc", "cuda_runtime", "cublas")
        roots += [Path(packages, "nvidia", wheel) for wheel in wheels]
    return [root.absolute() for root in roots]


def find(wanted: str) -> Path | None:
    for root in toolkit_roots():
        if wanted == "nvcc":
            if os.access(root / "bin/nvcc", os.X_OK):
                return root / "bin/nvcc"
            continue
        # conda keeps the headers under targets/.
        for folder in [root / "include", *sorted(root.glob("targets/*/include"))]:
            if (folder / wanted).is_file():
                return folder
    return None


if __name__ == "__main__":
    print(find(sys.argv[1]) or "")
