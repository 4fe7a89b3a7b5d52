"""The extension on a user's own pages."""

import base64
import io
import re

import pytest
from fontTools.ttLib import TTFont
from markdown import markdown
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort

from derive.site import PageError

SLIP = """\
```derive
x = sp.Symbol("x")
(
    derive.chain((x + 1) ** 2)
    .eq((x + 1) * (x + 1))
    .eq(x**2 + 1)
    .eq(1 + x**2)
)
```
"""


def convert(page, **options):
    extensions = ["derive.site", "fenced_code", "admonition", "tables", "toc"]
    return markdown(page, extensions=extensions, extension_configs={"derive.site": options})


def content(page):
    return convert(page).partition("<style>")[0]


def build_site(folder, page):
    (folder / "docs").mkdir()
    (folder / "docs" / "index.md").write_text(page, encoding="utf-8")
    (folder / "mkdocs.yml").write_text("site_name: Notes\nmarkdown_extensions: [derive.site]\n")
    build(load_config(str(folder / "mkdocs.yml"), strict=True))
    return (folder / "site" / "index.html").read_text(encoding="utf-8")


def test_one_line_of_settings_gives_a_checked_page_with_its_style_and_font(tmp_path):
    page = build_site(tmp_path, "# Notes\n\n" + SLIP.replace("derive\n", "derive refuted\n"))
    assert page.count('class="derive-status derive-proved"') == 2
    assert page.count("first break") == 1
    assert page.count("@font-face") == 1


def test_a_broken_step_fails_the_build_with_its_page_and_line(tmp_path, caplog):
    with pytest.raises(Abort):
        build_site(tmp_path, "---\ntitle: Squares\n---\n\n# Notes\n\n" + SLIP)
    assert "index.md:12: expected proved, but this is refuted" in caplog.text


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("```derive refuted\nderive.check(1, 1)\n```", "line 2: expected refuted, but .* proved"),
        ("```derive refuted\n1\n```", "line 1: .* does not end with a verdict"),
        ("```derive sorce\n1\n```", "line 1: a derive block takes"),
        ("text\n\n```derive\na = 1\nmissing\n```", "line 5: NameError"),
        ("```derive\na = 1\na +\n```", "line 3: SyntaxError"),
        ("```derive\nderive.check(1, 1), derive.check(1, 2)\n```", "line 2: expected proved"),
        ("```derive\n{'a': [derive.check(1, 2)]}\n```", "line 2: expected proved"),
        ("```derive\n1", "line 1: this derive block is never closed"),
        ("one\ntwo $\\nosuch x$", "line 2: cannot typeset"),
        ("one\n\n$$\n\\frac{1}\n$$", "line 3: cannot typeset"),
    ],
)
def test_a_fault_is_named_with_its_line(page, message):
    with pytest.raises(PageError, match=message):
        convert(page)


def test_blocks_share_names_within_a_page_only():
    assert "42" in content("```derive\nanswer = 42\n```\n\n```derive\nanswer\n```")
    with pytest.raises(PageError, match="NameError"):
        convert("```derive\nanswer\n```")


def test_code_is_shown_only_when_asked_for():
    assert "check(1, 1)" not in content("```derive\nderive.check(1, 1)\n```")
    assert "check(1, 1)" in content("```derive source\nderive.check(1, 1)\n```")


@pytest.mark.parametrize("fences", [[], ["fenced_code"], ["pymdownx.superfences"]])
def test_code_in_an_admonition_is_shown_as_a_block(fences):
    page = "!!! note\n    ```derive source\n    one = 1\n    one\n    ```"
    html = markdown(page, extensions=["derive.site", "admonition", *fences])
    assert re.match(r'<div class="admonition.*<pre.*derive-output', html, re.DOTALL)


@pytest.mark.parametrize("margin", ["    ", "> "])
def test_a_block_is_checked_inside_an_admonition_or_quotation(margin):
    with pytest.raises(PageError, match="line 7"):
        convert("!!! note\n" + "".join(margin + line for line in SLIP.splitlines(keepends=True)))


def test_a_block_quoted_in_a_longer_fence_is_not_run():
    assert "```derive" in content(f"````markdown\n{SLIP}$$\n\\nosuch\n$$\n````")


@pytest.mark.parametrize(
    ("page", "formulas"),
    [
        ("$a_i * b_i * c$ and $x$", 2),
        ("so $$x^2$$ there", 1),
        ("$$\na\n- b\n=\nc\n$$", 1),
        ("| $a$ | b |\n|---|---|\n| $c$ | d |", 2),
        ("$$\\widetilde x = 1 \\tag{4}$$", 1),
        ("中文$x$中文, and **$y$**.", 2),
        ("from $5 to $10", 0),
        ("`$a$` and \\$b\\$", 0),
        ("```\n$a$\n```", 0),
    ],
)
def test_maths_is_typeset_and_nothing_else_is(page, formulas):
    assert content(page).count("<math") == formulas
    assert not re.search("<(em|ul|h1)", content(page))


def test_macros_and_equation_numbers_run_through_a_page_and_no_further():
    macros = r"$$\newcommand{\R}{Q} \DeclareMathOperator*{\best}{argbest}$$"
    first, second = (rf"$$\begin{{equation}}\R\label{{{k}}}\end{{equation}}$$" for k in "ab")
    page = content("\n\n".join([macros, r"$\best_x$ of $\eqref{b}$", first, second]))
    assert page.count("<mi>Q</mi>") == 2 and "argbest" in page
    assert re.findall(r"\((\d)\)<", page) == ["2", "1", "2"]
    with pytest.raises(PageError, match="cannot typeset"):
        convert(r"$\best_x$")


def test_prose_maths_can_be_left_to_another_tool():
    assert convert("$x$", maths=False) == "<p>$x$</p>"


def test_a_page_without_maths_gets_no_style():
    assert convert("plain") == "<p>plain</p>"


def test_the_embedded_font_has_the_letters_that_a_browser_will_draw():
    page = convert("# On $h$\n\n$\\theta + \\sum x$")
    (data,) = re.findall(r"base64,([^)]*)", page)
    font = TTFont(io.BytesIO(base64.b64decode(data)))
    assert "MATH" in font
    assert set(map(ord, "ℎ𝜃𝑥∑+")) <= set(font.getBestCmap())
    assert not re.search(r"url\((?!data:)|<script|<link", page)


def test_a_figure_takes_the_colour_of_the_page():
    code = "from matplotlib import pyplot\npyplot.plot([1, 2])\npyplot.title('a <b>')\npyplot.gcf()"
    page = content(f"```derive\n{code}\n```")
    assert 'aria-label="a &lt;b&gt;"' in page
    assert "currentColor" in page
    assert "#000000" not in page
