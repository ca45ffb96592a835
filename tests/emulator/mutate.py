#!/usr/bin/env python3
"""Shows that the emulator can fail: plants a fault in a copy of the real sources, and runs a test on the result.

It removes a barrier, a bounds check and a stream wait in turn, and reports in TAP. With --every-barrier it removes
each barrier under a path instead. The sources and the build folder stay as they are.
"""

import argparse
import json
import os
import re
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

KERNELS = Path(__file__).resolve().parents[2] / "kernels"
LIBRARY = "tests/emulator/libcudet.so.0"
BARRIER = r"__sync(threads|warp) \(\);"


@dataclass
class Mutation:
    source: Path
    pattern: str
    replacement: str
    program: str  # in tests/kernels
    report: str  # a pattern for what the failing test must say
    occurrence: int = 0


MUTATIONS = {
    "a barrier": Mutation(KERNELS / "nms/cuda/sort.cuh", r"__syncthreads \(\);", ";", "nms", "emulator: race.*"),
    "a bounds check": Mutation(
        KERNELS / "frame/input.cu", r" \|\| y >= arguments\.y\.length", "", "frame", "emulator: .* out of bounds.*"
    ),
    "a stream wait": Mutation(
        KERNELS / "device/stream.c", r"cudet_stream_wait \(&direct, error\)", "TRUE", "device", "emulator: .* freed.*"
    ),
}


class Build:
    """Repeats steps of the emulator's build, with another copy of the kernels' folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.commands: dict[str, str] = {step["output"]: step["command"] for step in json.loads(self.ninja("compdb"))}

    def ninja(self, *tool: str) -> str:
        return subprocess.check_output(["ninja", "-t", *tool], cwd=self.folder, text=True)

    def objects_that_use(self, source: Path) -> Iterator[str]:
        objects = [file for file in self.ninja("inputs", LIBRARY).splitlines() if file.endswith(".o")]
        for record in self.ninja("deps", *objects).strip().split("\n\n"):
            title, *files = record.splitlines()
            if any((self.folder / file.strip()).resolve() == source for file in files if file.endswith(source.name)):
                yield title.partition(": #deps")[0]

    def repeat(self, output: str, scratch: Path, first_inputs: list[str]) -> str:
        def redirect(word: str) -> str:
            if word in (output, output + ".d", output.removesuffix(".o") + ".d"):
                return str(scratch / Path(word).name)
            option = "-I" if word.startswith("-I") else ""
            path = (self.folder / word.removeprefix(option)).resolve()
            return option + str(scratch / path.relative_to(KERNELS.parent)) if path.is_relative_to(KERNELS) else word

        words = [redirect(word) for word in shlex.split(self.commands[output]) if word != "-Werror"]
        place = words.index("-o")
        subprocess.run([*words[:place], *first_inputs, *words[place:]], cwd=self.folder, check=True)
        return redirect(output)

    def link_with_changed(self, source: Path, text: str, scratch: Path) -> None:
        shutil.copytree(KERNELS, scratch / KERNELS.name)
        (scratch / source.relative_to(KERNELS.parent)).write_text(text, encoding="utf-8")
        objects = [self.repeat(output, scratch, ["-w"]) for output in self.objects_that_use(source)]
        library = self.repeat(LIBRARY, scratch, ["-Wl,--allow-multiple-definition", *objects])  # the first one counts
        (scratch / "libcuda.so.1").symlink_to(library)


def try_mutation(build: Build, mutation: Mutation) -> tuple[bool, str]:
    """Returns whether the test went red for the right reason, and an account of it."""
    text = mutation.source.read_text(encoding="utf-8")
    name = mutation.source.relative_to(KERNELS.parent)
    matches = list(re.finditer(mutation.pattern, text))
    if not matches:
        return False, f"{name} has no {mutation.pattern}: choose another place in MUTATIONS"
    start, end = matches[mutation.occurrence].span()
    line = text.count("\n", 0, start) + 1

    with tempfile.TemporaryDirectory() as scratch:
        build.link_with_changed(mutation.source, text[:start] + mutation.replacement + text[end:], Path(scratch))
        search_path = os.pathsep.join(filter(None, [scratch, os.environ.get("LD_LIBRARY_PATH")]))
        test = subprocess.run(
            [build.folder / "tests/kernels" / mutation.program],
            env=os.environ | {"LD_LIBRARY_PATH": search_path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    if test.returncode == 0:
        return False, f"{name}:{line}: {mutation.program} still passes"
    report = re.search(mutation.report, test.stdout)
    return bool(report), f"{name}:{line}: {mutation.program} fails: {report[0] if report else repr(test.stdout[-400:])}"


def every_barrier(path: Path, program: str) -> Iterator[tuple[str, Mutation]]:
    for source in sorted(path.rglob("*.cu*")) if path.is_dir() else [path]:
        for occurrence in range(len(re.findall(BARRIER, source.read_text(encoding="utf-8")))):
            yield "a barrier", Mutation(source, BARRIER, ";", program, "(emulator: |not ok|Bail out).*", occurrence)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that is up to date")
    parser.add_argument("--every-barrier", nargs=2, metavar=("PATH", "PROGRAM"), help="such as kernels/nms nms")
    arguments = parser.parse_args()
    mutations = list(MUTATIONS.items())
    if arguments.every_barrier:
        mutations = list(every_barrier(Path(arguments.every_barrier[0]).resolve(), arguments.every_barrier[1]))

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    build = Build(arguments.build)
    print(f"1..{len(mutations)}")
    missed = 0
    for number, (what, mutation) in enumerate(mutations, 1):
        caught, account = try_mutation(build, mutation)
        print(f"{'ok' if caught else 'not ok'} {number} without {what} at {account}", flush=True)
        missed += not caught
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
