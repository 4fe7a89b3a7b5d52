"""Checking notes, and the command line."""

import subprocess
import sys
import tempfile
from pathlib import Path

import derive
from benchmarks.interface.case import case

# Each copy has numbers of its own, so that no cache can answer for it.
SECTION = r"""
## Model {n}

Let $X \in \mathbb{{R}}^{{m \times d}}$, $y \in \mathbb{{R}}^m$ and $w \in \mathbb{{R}}^d$.
The loss is
$$L(w) = \|Xw - y\|^2 + {n} \|w\|^2,$$
and so
$$\nabla_w L = 2X^\top (Xw - y) + 2 \cdot {n} w = 2 (X^\top X + {n} I) w - 2 X^\top y.$$
With $s(z) = 1 / (1 + e^{{-{n} z}})$ we have $s'(z) = {n} s(z) (1 - s(z))$.
"""


def sections(size, variant):
    return [SECTION.format(n=1000 * variant + n + 2) for n in range(size)]


def expect(proved, report):
    if report.counts["proved"] != proved:
        raise RuntimeError(f"expected {proved} proved steps: {report.summary}")


def in_folder(texts, call):
    def timed():
        with tempfile.TemporaryDirectory() as folder:
            for number, text in enumerate(texts):
                Path(folder, f"{number}.md").write_text(text, encoding="utf-8")
            call(folder)

    return timed


def command(*arguments):
    subprocess.run([sys.executable, "-m", "derive", *arguments], check=True, capture_output=True)


@case("derive.check_latex", "a chain of {n} links", 5)
def chain(size, variant):
    sides = [f"(x + {n})^2 - {2 * n}x - {n * n} + {variant}" for n in range(1, size + 2)]
    return lambda: expect(size, derive.check_latex(" = ".join(sides)))


@case("derive.check_notes", "a file of {n} sections", 5)
def long_file(size, variant):
    text = "".join(sections(size, variant))
    return in_folder([text], lambda folder: expect(3 * size, derive.check_notes(folder)))


@case("derive check --html", "a folder of {n} files, in a new process", 3)
def folder_of_files(size, variant):
    return in_folder(
        sections(size, variant),
        lambda folder: command("check", folder, "--html", str(Path(folder, "report.html"))),
    )


@case("derive list", "the course, in a new process", 1)
def listing(size, variant):
    return lambda: command("list")


@case("derive show", "one entry, in a new process", 1)
def showing(size, variant):
    return lambda: command("show", "mse-gradient")
