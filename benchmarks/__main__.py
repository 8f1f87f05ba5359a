import compileall
import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

# An installed package has its bytecode, whatever PYTHONDONTWRITEBYTECODE says.
for package in ("gates", "qa", "remote"):
    compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)
names = [path.stem.removeprefix("bench_") for path in sorted(Path(__file__).parent.glob("bench_*.py"))]
for name in sys.argv[1:] or names:
    if name not in names:
        sys.exit(f"no benchmark `{name}`; there are {', '.join(names)}")
    print(
        f"\n## {name} ({os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()})",
        flush=True,
    )
    with tempfile.TemporaryDirectory(prefix="gates-benchmark-") as folder:
        importlib.import_module(f"benchmarks.bench_{name}").main(Path(folder).resolve())
