"""Printing, publishing, plots and property tests."""

import io
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np
import sympy as sp

import derive
import numeric
from benchmarks.interface.case import case

x, y = sp.symbols("x y", real=True)
N, m = sp.symbols("N m", integer=True, positive=True)
i, j, k = sp.symbols("i j k", integer=True)
X, w, t = map(sp.IndexedBase, "Xwt")
BLOCK = """
## Part {n}

The slope of $\\log(1 + e^{{{n}x}})$ is at most ${n}$.

```derive
x = sp.Symbol("x", real=True)
derive.gradient(sp.log(1 + sp.exp({n} * x)), x)
```
"""


def mixture(size, variant):
    weights, centres = (sp.symbols(f"{letter}_{variant}_:{size}") for letter in "ac")
    return sp.Add(*(a * sp.exp(-((x - c) ** 2) / 2) for a, c in zip(weights, centres, strict=True)))


def expansions(size, variant):
    """A derivation with this many steps."""
    chain = derive.chain(x)
    for shift in range(size * variant, size * (variant + 1)):
        chain = chain.then((x + shift) ** 3).eq(sp.expand((x + shift) ** 3), "multiply out")
    return chain


@case("derive.text", "a mixture of {n} Gaussians", 20)
def text(size, variant):
    formula = mixture(size, variant)
    return lambda: derive.text(formula)


@case("derive.latex", "a mixture of {n} Gaussians", 20)
def latex(size, variant):
    formula = mixture(size, variant)
    return lambda: derive.latex(formula)


@case("Derivation.latex", "{n} steps", 10)
def derivation_latex(size, variant):
    return expansions(size, variant).latex


@case("Derivation.html", "{n} steps", 10)
def derivation_html(size, variant):
    return expansions(size, variant).html


@case("mkdocs build", "{n} pages, each with 5 gradients", 3)
def site(size, variant):
    def build():
        with tempfile.TemporaryDirectory() as folder:
            settings = Path(folder, "mkdocs.yml")
            settings.write_text("site_name: Notes\nmarkdown_extensions: [derive.site]\n")
            Path(folder, "docs").mkdir()
            for page in range(size):
                first = 2 + 5 * (page + 100 * variant)
                blocks = "".join(BLOCK.format(n=n) for n in range(first, first + 5))
                Path(folder, "docs", f"week{page}.md").write_text(blocks)
            loaded = import_module("mkdocs.config").load_config(str(settings), strict=True)
            import_module("mkdocs.commands.build").build(loaded)

    return build


def drawn(plot, *arguments, **options):
    """The call that draws a plot and saves it."""
    return lambda: getattr(numeric.plots, plot)(*arguments, **options).savefig(io.BytesIO())


@case("numeric.plots.curves", "{n} formulas", 3)
def curves(size, variant):
    return drawn("curves", [sp.tanh(x - n) + variant for n in range(size)], x, -5, 5)


@case("numeric.plots.chord", "a sum of {n} waves", 3)
def chord(size, variant):
    waves = sum(sp.sin((n + variant) * x) for n in range(1, size + 1))
    return drawn("chord", waves, x, -2, 2, between=(-1, 1))


@case("numeric.plots.taylor", "orders up to {n}", 2)
def taylor(size, variant):
    return drawn("taylor", sp.atan((1 + variant) * x), x, -1, 1, orders=range(1, size + 1))


@case("numeric.plots.descent", "{n} steps in two variables", 20)
def descent(size, variant):
    bowl = sp.log(sp.cosh(x - y)) + (1 + variant) * y**2
    return drawn("descent", bowl, {x: 1.0, y: 0.5}, rate=0.1, steps=size)


@case("numeric.plots.trace", "{n} solutions", 2)
def trace(size, variant):
    starts = np.linspace(1, 3, size) + variant
    return drawn("trace", {f"{s:.2f}": numeric.minimize(sp.cosh(x), {x: s}) for s in starts})


@case("numeric.plots.clt", "a sample of {n}", 30)
def clt(size, variant):
    return drawn("clt", (2 + variant) * x ** (1 + variant), x, 0, 1, sizes=[1, size])


@case("numeric.plots.posterior", "{n} tosses", 30)
def posterior(size, variant):
    heads = size // 3 + variant
    return drawn("posterior", x**heads * (1 - x) ** (size - heads), x, 0, 1, prior=x * (1 - x))


@case("numeric.plots.norm_balls", "{n} orders, and a loss", 2)
def norm_balls(size, variant):
    return drawn(
        "norm_balls", np.linspace(0.5, 3, size), loss=(x - 2 - variant) ** 2 + (y - 1) ** 2
    )


@case("numeric.plots.path", "{n} columns", 10)
def path(size, variant):
    rows = np.random.default_rng(variant).normal(size=(200, size))
    return drawn("path", numeric.fit_path(numeric.Loss((x - y) ** 2, x, y), rows, rows[:, 0]))


@case("numeric.plots.prox", "{n} penalties", 1)
def prox(size, variant):
    return drawn("prox", [(n + 1) * abs(x) + variant * x**2 for n in range(size)], x, -9, 9)


def poisson_slope(variant):
    score = sp.Sum(X[i, j] * w[j], (j, 1, m)) + variant
    return sp.Derivative(sp.Sum(sp.exp(score) - t[i] * score, (i, 1, N)), w[k])


@case("numeric.testing.assert_matches", "the slope of SiLU, {n} examples", 50)
def scalar_matches(size, variant):
    def slope(x):
        chance = 1 / (1 + np.exp(variant - x))
        return chance + x * chance * (1 - chance)

    formula = sp.Derivative(x / (1 + sp.exp(variant - x)), x)
    return lambda: numeric.testing.assert_matches(slope, x, formula, examples=size)


@case("numeric.testing.assert_matches", "a Poisson regression's gradient, {n} examples", 50)
def indexed_matches(size, variant):
    def slope(X, w, t):
        return X.T @ (np.exp(X @ w + variant) - t)

    formula, options = poisson_slope(variant), {"examples": size, "largest": 10}
    return lambda: numeric.testing.assert_matches(slope, [X, w, t], formula, **options)


def draw_from(strategy, count):
    hypothesis = import_module("hypothesis")
    options = hypothesis.settings(max_examples=count, derandomize=True, deadline=None)
    options(hypothesis.given(strategy)(lambda _: None))()


@case("numeric.testing.inputs", "{n} examples for that gradient", 20)
def inputs(size, variant):
    return lambda: draw_from(numeric.testing.inputs([X, w, t], poisson_slope(variant)), size)


@case("numeric.testing.reals", "{n} examples", 50)
def reals(size, variant):
    return lambda: draw_from(numeric.testing.reals(800 + variant), size)


@case("numeric.testing.reference", "that gradient on {n} rows of 5", 100)
def reference(size, variant):
    arrays = [np.random.default_rng(variant).random(shape) for shape in ((size, 5), 5, size)]
    return lambda: numeric.testing.reference([X, w, t], poisson_slope(variant))(*arrays)
