import json

import pytest

from derive import check_latex, check_notes
from derive.notes import limits
from derive.notes.syntax.document import read_file, read_text

WRONG = "(a+b)^2 = a^2 + b^2"
NOTE = r"""# Squares

Let $c > 0$.

$$
\begin{aligned}
(a+b)^2
&= a^2 + b^2
\end{aligned}
$$
"""


def verdicts(report):
    return [(step.line, step.status) for step in report.steps]


@pytest.mark.parametrize(
    "form",
    [
        "$F$",
        "$ F $",
        "$$F$$",
        r"\(F\)",
        r"\[F\]",
        r"\\(F\\)",
        "$`F`$",
        r"\begin{equation}F\end{equation}",
        r"\begin{align*}F\end{align*}",
        "> $$F$$",
        "- item $F$",
        "| cell | $F$ |",
        "!!! note\n\n    $$F$$",
        "```math\nF\n```",
        "````{prf:theorem} Squares\n```{math}\nF\n```\n````",
    ],
)
def test_every_usual_delimiter_is_maths(form):
    assert [f.source.count(WRONG) for f in read_text("$x$\n\n" + form.replace("F", WRONG))] == [
        0,
        1,
    ]


@pytest.mark.parametrize(
    "form",
    [
        "`$F$`",
        "```\n$$F$$\n```",
        "~~~python\nprint('$F$')\n~~~",
        "    echo $F$",
        "<!-- $F$ -->",
        "<code>$F$</code>",
        r"\$F\$",
        "It costs $5, or $10 with tax.",
        "From $3 to $4 a unit, 5$ or maybe 6$.",
        r"See \[1\].",
    ],
)
def test_code_comments_and_prices_are_not_maths(form):
    assert [f.source for f in read_text("$x$\n\n" + form.replace("F", WRONG))] == ["x"]


@pytest.mark.parametrize(
    "saved",
    [
        NOTE.encode(),
        NOTE.encode("utf-8-sig"),
        NOTE.replace("\n", "\r\n").encode(),
        NOTE.replace("\n", "\r").encode(),
        NOTE.replace(" ", "\t").encode(),
        NOTE.replace(" + ", "\u00a0+\u00a0").encode(),
    ],
)
def test_the_way_a_file_is_saved_changes_no_verdict(tmp_path, saved):
    (tmp_path / "a.md").write_bytes(saved)
    assert verdicts(check_notes(tmp_path)) == [(3, "definition"), (8, "refuted")]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    (tmp_path / "a.md").write_bytes(("设 " + NOTE).encode(encoding))
    assert "not UTF-8" in check_notes(tmp_path).errors[0]


def test_a_notebook_is_read_across_its_markdown_cells_only(tmp_path):
    cells = [
        {"cell_type": "markdown", "source": ["Let $f(x) = x^3$."]},
        {"cell_type": "code", "source": [f"'${WRONG}$'"]},
        {"cell_type": "markdown", "source": "Then\n$$f'(x) = 2x^2$$"},
    ]
    (tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells}))
    assert [(step.cell, step.line) for step in check_notes(tmp_path).refuted] == [(3, 2)]


@pytest.mark.parametrize("text", ["", "[]", '{"cells": [1]}', "[" * 100_000])
def test_a_broken_notebook_is_refused(tmp_path, text):
    (tmp_path / "a.ipynb").write_text(text)
    assert "not a Jupyter notebook" in check_notes(tmp_path).errors[0]


def test_tex_has_comments_verbatim_and_macros(tmp_path):
    lines = [
        r"\newcommand{\sq}[1]{\left(#1\right)^2}",
        r"\DeclareMathOperator{\softer}{softer}",
        f"% ${WRONG}$",
        r"\begin{verbatim}",
        f"${WRONG}$",
        r"\end{verbatim} A line\\[2pt]",
        r"\begin{align} \softer(x) &= \sq{x + 1} \label{a} \\ % a remark = 1",
        r"  &= x^2 + 1 \end{align}",
    ]
    (tmp_path / "a.tex").write_text("\n".join(lines))
    assert verdicts(check_notes(tmp_path)) == [(7, "definition"), (8, "refuted")]


def test_the_options_of_a_directive_are_no_part_of_its_formula():
    assert verdicts(check_latex("$x$\n\n```{math}\n:label: sum\n1 + 1 = 2\n```")) == [(5, "proved")]


def test_double_dollars_within_a_line_are_inline_where_single_ones_are_not_used():
    text = "Take $$x$$ as given.\n\n$$x = 1$$\n"
    assert [formula.display for formula in read_text(text)] == [False, True]
    assert [formula.display for formula in read_text(text + "$y$")] == [True, True, False]


def test_tex_files_share_the_macros_that_they_agree_on(tmp_path):
    (tmp_path / "a.tex").write_text("$\\two + 1 = 3$\n$\\one + 1 = 2$")
    (tmp_path / "b.tex").write_text("\\newcommand{\\two}{2}\n\\newcommand{\\one}{1}")
    (tmp_path / "c.tex").write_text("\\newcommand{\\one}{\\mathbf{1}}")
    assert verdicts(check_notes(tmp_path)) == [(1, "proved"), (2, "unread")]


def test_latex_without_delimiters_is_pointed_out(tmp_path):
    (tmp_path / "a.txt").write_text("The loss\n\nL = \\sum_i \\frac{r_i^2}{2}\n")
    assert "a.txt:3" in (error := check_notes(tmp_path / "a.txt").errors[0])
    assert "undelimited LaTeX" in error
    assert verdicts(check_latex("$1 + 1 = 2$\n\nL = \\frac{1}{2}")) == [
        (1, "proved"),
        (3, "unread"),
    ]


def test_an_oversized_file_is_refused(tmp_path):
    (tmp_path / "a.md").write_text("a" * (limits.MAX_TEXT + 1))
    with pytest.raises(limits.UnusableInput, match="over the limit"):
        read_file(tmp_path / "a.md")


@pytest.mark.parametrize(
    ("text", "statuses"),
    [
        ("$F$ <!-- derive: ignore -->\n\n$F$", ["unknown", "refuted"]),
        ("<!-- derive: ignore -->\n$$\nF\n$$\n\n$F$", ["unknown", "refuted"]),
        ("$$\nF \\\\ % derive: ignore\n= a^2 - b^2\n$$", ["unknown", "refuted"]),
        ("`<!-- derive -->` $F$", ["refuted"]),
    ],
)
def test_a_comment_silences_one_step(text, statuses):
    report = check_latex(text.replace("F", WRONG))
    assert [step.status for step in report.steps] == statuses
    assert [step.silenced for step in report.steps] == [s == "unknown" for s in statuses]
