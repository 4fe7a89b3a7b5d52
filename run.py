"""Set the project up in .venv, then show its site or run its tests. It needs only Python."""

import argparse
import functools
import hashlib
import http.server
import os
import subprocess
import sys
import venv
import webbrowser
from pathlib import Path

ROOT = Path(__file__).resolve().parent
OLDEST = (3, 11)


def call(*command: object, **variables: str) -> None:
    """Run a command in the project's folder, and stop with its exit code if it fails."""
    # Modules are compiled when first imported, which only pays if the result may be kept.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **variables}
    code = subprocess.call(list(map(str, command)), cwd=ROOT, env=environment)
    if code:
        sys.exit(code)


def prepare(extra: str) -> Path:
    """The Python of an environment that has the project and this extra installed."""
    home = ROOT / ".venv"
    scripts = home / ("Scripts" if os.name == "nt" else "bin")
    python = scripts / ("python.exe" if os.name == "nt" else "python")
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = home / f"installed-{extra}"
    # The dev extra includes the others.
    stamps = (path for path in (stamp, home / "installed-dev") if path.exists())
    if python.exists() and any(path.read_text() == wanted for path in stamps):
        return python
    print(f"Installing derive-math[{extra}] in {home}. This happens once.", flush=True)
    if not (python.exists() and any(scripts.glob("pip*"))):
        venv.create(home, with_pip=True, symlinks=os.name != "nt")
    quietly = "--quiet", "--disable-pip-version-check", "--no-compile"
    call(python, "-m", "pip", "install", *quietly, "--editable", f".[{extra}]")
    stamp.write_text(wanted)
    return python


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    """Serves files without logging each one."""

    def log_message(self, format: str, *args: object) -> None:
        pass


def docs(build_only: bool, port: int) -> None:
    python = prepare("docs")
    print("Deriving and checking every page.", flush=True)
    call(python, "-m", "mkdocs", "build", "--strict", NO_MKDOCS_2_WARNING="1")
    if build_only:
        print(f"The site is at {ROOT / 'site' / 'index.html'}")
        return
    handler = functools.partial(QuietHandler, directory=str(ROOT / "site"))
    try:
        server = http.server.ThreadingHTTPServer(("127.0.0.1", port), handler)
    except (OSError, OverflowError) as error:
        sys.exit(f"Cannot serve on port {port}: {error}")
    with server:
        address = f"http://127.0.0.1:{server.server_port}/"
        print(f"The site is at {address} (Ctrl-C stops it).", flush=True)
        webbrowser.open(address)
        server.serve_forever()


def test(arguments: list[str]) -> None:
    # The workers fill the cores, so a thread pool in each would only slow them.
    single = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    workers = "--numprocesses=auto", "--maxprocesses=8", "--dist=worksteal"
    call(prepare("dev"), "-m", "pytest", *workers, *arguments, **single)


def main() -> None:
    if sys.version_info < OLDEST:
        sys.exit(f"derive-math needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    site = commands.add_parser("docs", help="build the site, and open it in a browser")
    site.add_argument("--build-only", action="store_true", help="write site/ and stop")
    site.add_argument("--port", type=int, default=0, help="the port (default: any free one)")
    commands.add_parser("test", help="run the tests; further arguments go to pytest")
    args, rest = parser.parse_known_args()
    if args.command == "test":
        test(rest)
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    else:
        docs(args.build_only, args.port)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
