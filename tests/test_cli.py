"""The ``derive`` command and the catalogue behind it."""

import os
import subprocess
import sys

import pytest

import derive
from derive.cli import main
from derive.render.html import mathml

COMMAND = [sys.executable, "-m", "derive"]


def test_list_names_every_entry_with_the_first_five_first(capsys):
    assert main(["list"]) == 0
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert names == list(derive.catalogue)
    assert names[:5] == ["taylor", "mse-gradient", "gradient-descent", "newton-step", "erm-mle"]


def test_listing_derives_nothing():
    script = (
        "import derive, derive.derivation\n"
        "derive.derivation.Derivation.step = None\n"
        "print('taylor' in derive.catalogue, len(repr(derive.catalogue)) > 0)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"True", b"True"]


def test_show_prints_the_steps_as_text_or_latex(capsys):
    assert main(["show", "gradient-descent"]) == 0
    assert "✓ proved" in capsys.readouterr().out
    assert main(["show", "gradient-descent", "--latex"]) == 0
    assert "<mtable" in mathml(capsys.readouterr().out)
    assert main(["show", "gradient-descent", "--paragraphs"]) == 0
    assert derive.catalogue["gradient-descent"].latex(paragraphs=True) in capsys.readouterr().out


def test_a_wrong_name_gets_the_near_ones(capsys):
    assert main(["show", "mse_gradent"]) == 2
    assert "did you mean mse-gradient" in capsys.readouterr().err
    with pytest.raises(KeyError, match="derive list"):
        derive.catalogue["zzz"]


def test_a_terminal_without_unicode_gets_the_names_of_the_signs():
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output([*COMMAND, "show", "gradient-descent"], env=environment)
    assert rb"\N{CHECK MARK} proved" in output


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe in other ways")
def test_a_closed_pipe_ends_the_command_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "list"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")
