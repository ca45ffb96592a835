"""Runs clang-tidy once on each source of a build: tidy.py CLANG_TIDY BUILD_FOLDER [FILE_OR_FOLDER...]

Some sources are compiled several times, once for each instruction set. The CUDA ones are read as the emulator has them.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def choose_commands(build: Path, wanted: list[Path]) -> dict[Path, dict[str, str]]:
    commands: dict[Path, dict[str, str]] = {}
    # Unlike Meson's own list, Ninja's has the custom commands that compile the CUDA sources.
    for entry in json.loads(subprocess.check_output(["ninja", "-C", build, "-t", "compdb"])):
        source = (build / entry["file"]).resolve()
        compiled = source.suffix in {".c", ".cpp", ".cu"} and "-gencode" not in entry["command"]
        if compiled and not source.is_relative_to(build) and any(source.is_relative_to(path) for path in wanted):
            commands[source] = entry  # the last is for the widest instruction set
    return commands


def main(program: str, build: str, *paths: str) -> int:
    commands = choose_commands(Path(build).resolve(), [Path(path).resolve() for path in paths or ["."]])
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())), encoding="utf-8")

        def check(source: Path) -> bool:
            result = subprocess.run([program, "--quiet", "-p", database, source], capture_output=True, text=True)
            if result.returncode:
                print(result.stdout or result.stderr, end="", flush=True)
            return result.returncode == 0

        faulty = list(pool.map(check, commands)).count(False)
    print(f"clang-tidy found faults in {faulty} of {len(commands)} sources")
    return int(faulty > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
