"""Says where the wheel put the C header and libraries."""

import argparse
import shlex
from pathlib import Path

PREFIX = Path(__file__).resolve().parent / "c"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m wakeline",
        description=__doc__,
        epilog="example: cc app.c $(python -m wakeline --cflags --libs)",
    )
    parser.add_argument("--cflags", action="store_true", help="flags for compiling")
    parser.add_argument("--libs", action="store_true", help="flags for linking the shared library")
    parser.add_argument(
        "--pkg-config-path",
        action="store_true",
        help="the folder of wakeline.pc and wakeline-static.pc",
    )
    asked = parser.parse_args()
    if asked.pkg_config_path == (asked.cflags or asked.libs):
        parser.error("give --cflags, --libs or both; or else --pkg-config-path")
    if not PREFIX.is_dir():
        parser.exit(1, "this package has no C library; install a wheel from scripts/build-wheel\n")

    libraries = PREFIX / "lib"
    if asked.pkg_config_path:
        print(libraries / "pkgconfig")
        return
    flags = [f"-I{PREFIX / 'include'}"] if asked.cflags else []
    if asked.libs:
        flags += [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lwakeline"]
    print(shlex.join(flags))


if __name__ == "__main__":
    main()
