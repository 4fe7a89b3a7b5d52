import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from derive.cli import main

RIGHT, WRONG = "$$(a+b)^2 = a^2 + 2ab + b^2$$\n", "Text.\n\n$$2(a + b) = a + b$$\n"


@pytest.fixture
def note(tmp_path):
    def write(text, name="a.md"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return str(path)

    return write


def test_exit_codes_tell_right_from_wrong_from_unusable(note, capsys):
    assert main(["check", note(RIGHT)]) == 0
    assert main(["check", note(WRONG)]) == 1
    assert main(["check", note(WRONG), "missing.md"]) == 2
    out, err = capsys.readouterr()
    assert out.count("a.md:3: refuted") == 2
    assert "missing.md" in err


def test_a_refutation_shows_its_source_witness_and_hint(note, capsys):
    main(["check", note(WRONG)])
    out = capsys.readouterr().out
    assert re.search(r"source: +2\(a \+ b\) = a \+ b", out)
    assert re.search(r"witness: +a = .*b = ", out)
    assert re.search(r"hint: .*2", out)


def test_json_lists_every_step_and_counts_the_unread(note, capsys):
    path = note(RIGHT + "\n$x > 0$ and $$y = \\unheardof$$")
    main(["check", "--json", path])
    found = json.loads(capsys.readouterr().out)
    assert [(s["file"], s["line"], s["status"]) for s in found["steps"]] == [
        (path, 1, "proved"),
        (path, 3, "definition"),
        (path, 3, "unread"),
    ]
    assert found["steps"][0]["read_as"] == "(a + b)^2 = a^2 + 2·a·b + b^2"
    assert found["summary"]["formulas"]["unread display"] == 1


def test_a_folder_is_searched_but_not_its_hidden_parts(note, tmp_path, capsys):
    note(RIGHT, "deep/down/a.md"), note(WRONG, ".cache/b.md"), note(WRONG, "c.py")
    assert main(["check", str(tmp_path)]) == 0
    assert "1 formula in 1 file" in capsys.readouterr().out
    (tmp_path / "empty").mkdir()
    assert main(["check", str(tmp_path / "empty")]) == 2


def test_nothing_in_a_note_is_run_or_reaches_the_page_unescaped(note, tmp_path, capsys):
    marker = tmp_path / "ran"
    text = (
        f"$$\\text{{__import__('os').mkdir('{marker}')}} + x = 2 x$$\n\n"
        "$$\\text{<script>alert(1)</script>} = 1$$\n\n$$<img src=x onerror=y> \\nope \x1b[2J$$\n"
    )
    page = tmp_path / "report.html"
    main(["check", "--all", "--html", str(page), note(text + WRONG, "a&b.md")])
    html = page.read_text(encoding="utf-8")
    assert not marker.exists()
    assert "\x1b" not in capsys.readouterr().out
    assert not re.search(r"<(script|img|link)|a&b", html)
    assert "&lt;script" in html and "<math" in html and "a&amp;b.md:" in html


def test_the_command_loads_no_mathematics_until_it_runs():
    code = "import sys, derive.notes.command; sys.exit(bool({'sympy', 'lark'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_hook_takes_the_files_that_a_folder_search_does():
    from derive.notes import SUFFIXES

    hook = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()
    pattern = re.search(r"files: (.*)", hook)[1]
    assert all(re.search(pattern, "notes" + suffix) for suffix in SUFFIXES)
    assert not re.search(pattern, "notes.py")
