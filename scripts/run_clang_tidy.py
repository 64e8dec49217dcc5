"""Runs clang-tidy once on each C file: run_clang_tidy.py BUILD_FOLDER FILE..."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Programs here may be built against an installed gemmrt instead of by Meson.
STANDALONE_FOLDERS = ("examples/", "tests/install/")
STANDALONE_FLAGS = ("--", "-std=c11", "-Iinclude")


def tidy(arguments: list[str]) -> bool:
    command = ["clang-tidy-19", "--quiet", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build, *files = sys.argv[1:]
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    # clang-tidy would check a file again for every target that compiles it.
    compiled = {Path(each["directory"], each["file"]).resolve(): each for each in reversed(entries)}
    with tempfile.TemporaryDirectory() as database:
        Path(database, "compile_commands.json").write_text(json.dumps(list(compiled.values())))
        runs = []
        for file in files:
            if Path(file).resolve() in compiled:
                runs.append(["-p", database, file])
            elif file.startswith(STANDALONE_FOLDERS):
                runs.append([file, *STANDALONE_FLAGS])
            else:
                print(f"clang-tidy leaves out {file}, which this build does not compile")
        jobs = int(os.environ.get("GEMMRT_JOBS") or len(os.sched_getaffinity(0)))
        with ThreadPoolExecutor(jobs) as pool:
            clean = sum(pool.map(tidy, runs))
    print(f"clang-tidy: {clean} of {len(runs)} files are clean")
    return 0 if clean == len(runs) else 1


if __name__ == "__main__":
    sys.exit(main())
