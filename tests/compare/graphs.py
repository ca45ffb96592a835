"""Compares the network runner with ONNX Runtime on random networks."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

from .library import Library, LibraryError, argument_parser
from .network import relative_error, run_ours, run_reference
from .random_graph import RandomGraph


def find_fault(library: Library, path: Path, seed: int, precisions: dict[bool, float]) -> str | None:
    graph = RandomGraph(seed)
    onnx.save(graph.model(), path)
    picture = graph.numbers.normal(size=graph.input.shape[1:]).astype(np.float32)
    expected = run_reference(path, picture)
    for in_float32, tolerance in precisions.items():
        try:
            found = run_ours(library, path, picture, in_float32)
        except LibraryError as error:
            return str(error)
        for name, values in expected.items():
            if not (error_size := relative_error(found[name], values, floor=0.1)) < tolerance:
                return f"{name} has an error of {error_size:.2g} in float{32 if in_float32 else 16}"
    return None


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first network")
    parser.add_argument("--keep", type=Path, help="a folder for the networks that differ")
    options = parser.parse_args()
    library = Library(options.device)
    precisions = {True: 1e-4} if options.device == "cpu" else {True: 1e-4, False: 2e-2}
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "random.onnx")
        for seed in range(options.seed, options.seed + options.count):
            if fault := find_fault(library, path, seed, precisions):
                failed += 1
                print(f"seed {seed}: {fault}", flush=True)
                if options.keep:
                    (options.keep / f"{seed}.onnx").write_bytes(path.read_bytes())
    print(f"{options.count - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
