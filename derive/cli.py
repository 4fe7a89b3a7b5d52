"""The ``derive`` command."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence

from derive.course import UnknownEntry, catalogue
from derive.notes import command

# What a shell reports for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def _list(args: argparse.Namespace) -> int:
    print(catalogue)
    return 0


def _show(args: argparse.Namespace) -> int:
    try:
        derivation = catalogue[args.name]
    except UnknownEntry as error:
        print(f"derive: {error}", file=sys.stderr)
        return 2
    typeset = args.latex or args.paragraphs
    print(derivation.latex(paragraphs=args.paragraphs) if typeset else derivation)
    return 0 if derivation else 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="derive", description="Machine-learning mathematics that checks itself."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("list", help="list the derivations of the course").set_defaults(run=_list)
    show = commands.add_parser("show", help="derive one of them, and print its checked steps")
    show.add_argument("name", metavar="NAME", help="a name from `derive list`")
    show.add_argument("--latex", action="store_true", help="print LaTeX in place of text")
    show.add_argument(
        "--paragraphs", action="store_true", help="print LaTeX that can break across pages"
    )
    show.set_defaults(run=_show)
    check = commands.add_parser("check", help="find the wrong steps in your own notes")
    command.add_arguments(check)
    check.set_defaults(run=command.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A sign that the terminal lacks is spelt out by name: a "?" would hide what it was.
        sys.stdout.reconfigure(errors="namereplace")
    # Nearly all that SymPy builds stays in its caches, so looking for garbage often is wasted.
    gc.set_threshold(50_000)
    args = _parser().parse_args(arguments)
    try:
        code = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again at exit, and would report the closed pipe there.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    return code
