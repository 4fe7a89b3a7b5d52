"""Each note has a right and a wrong version of its last step, written «right¦wrong»."""

# A note reads best on one line.
# ruff: noqa: E501

import re

import pytest

from derive import check_latex

SLIPS = {
    "a defined function": r"Let $g(u) = u e^{-u}$. Then $$g'(u) = (1 «-¦+» u) e^{-u}$$",
    "a later where": r"$$\frac{\partial r^2}{\partial a} = «2¦» r t$$ where $r = a t - c$.",
    "a redefinition": r"Let $h(u) = u^2$. Now let $h(u) = u^3$. Then $$h'(u) = «3 u^2¦2 u»$$",
    "a restatement": r"Define $c = (a - b)^2 + 2ab$. Expanding, $$c = a^2 «+¦-» b^2$$",
    "the chain rule": r"Let $z = w x$ and $J = z^3$. $$\frac{\partial J}{\partial w} = «¦2»\frac{\partial J}{\partial z} \frac{\partial z}{\partial w}$$",
    "missing limits": r"$$\frac{\partial}{\partial u_k} \sum_j a_j u_j^2 = 2 «a_k¦a_k^2» u_k$$",
    "dots": r"$$(1 - r)(r + r^2 + \cdots + r^n) = r - r^{«n+1¦n»}$$",
    "sample superscripts": r"$$\nabla_{\mathbf{w}} \sum_{i=1}^n (\mathbf{w}^\top \mathbf{x}^{(i)})^2 = «2¦» \sum_{i=1}^n (\mathbf{w}^\top \mathbf{x}^{(i)}) \mathbf{x}^{(i)}$$",
    "plain letters as arrays": r"$$(Ax - b)^T (Ax - b) = x^T A^T A x - «2¦» b^T A x + b^T b$$",
    "declared shapes": r"Let $A \in \mathbb{R}^{m \times k}$, $v \in \mathbb{R}^k$. $$\|Av\|^2 = v^T «A^T A¦A A^T» v$$",
    "shapes in words": r"Here $A$ is an $m \times k$ matrix. $$\mathrm{tr}(A A^T) = \mathrm{tr}(«A^T¦A» A)$$",
    "a property in words": r"设 $\mathbf{M}$ 是对称矩阵，则 $$\nabla_{\mathbf{v}} \mathbf{v}^T \mathbf{M} \mathbf{v} = «2¦» \mathbf{M} \mathbf{v}$$",
    "a constraint": r"Assume $\sum_{k=1}^K t_k = 1$. $$\sum_{k=1}^K t_k (a_k + c) = \sum_{k=1}^K t_k a_k + «¦K» c$$",
    "cases": r"$$\frac{d}{dx} \max(0, 1 - x) = \begin{cases} «-¦»1 & \text{if } x < 1 \\ 0 & \text{otherwise} \end{cases}$$",
    "a recurrence": r"Let $m_t = c m_{t-1} + g_t$. Hence $$m_t = c^2 m_{t-2} + «c¦» g_{t-1} + g_t$$",
    "rounding": r"$$\frac{2}{7} + \frac{1}{9} = «0.397¦0.379»$$",
    "an expansion": r"To second order, $$\sqrt{1 + h} \approx 1 + \frac{h}{2} - \frac{h^2}{«8¦4»}$$",
    "a remainder": r"$$\cos h = 1 - «\frac{1}{2}¦» h^2 + O(h^4)$$",
    "an integral": r"$$\int_0^1 t (1 - t) \, dt = \frac{1}{«6¦3»}$$",
    "an antiderivative": r"$$\int \ln x \, dx = x \ln x «-¦+» x + C$$",
    "an expectation": r"$$E[(aZ + b)^2] = a^2 E[Z^2] + «2¦» a b E[Z] + b^2$$",
    "Bayes' rule": r"$$P(A \mid B) P(B) = P(B \mid A) «P(A)¦P(B)»$$",
    "a solution": r"Setting the slope to zero, $$\frac{n}{c} - s = 0,$$ so $$c = «n / s¦s / n»$$",
    "an inequality": r"For $u, v > 0$ we have $$\sqrt{u v} «\le¦\ge» \frac{u + v}{2}$$",
    "a solution with e": r"Solving $$\ln u - c = 0$$ gives $$u = e^{«c¦-c»}$$",
    "a level of a function": r"Let $G(x) = c x^3$. The point $a$ satisfies $$G(a) = 8.$$ Thus $$a = «2¦4» / c^{1/3}$$",
    "a name spelt out": r"If $u = e^t + 1$, the ratio is $1 - 1/u = 1 / (1 + e^{«-t¦t»})$.",
    "a stray letter": r"$$\frac{\partial}{\partial w} (w a - b)^2 = 2 (w a - «b¦c») a$$",
    "stacked binomials": r"$$\left(\begin{array}{c} n \\ 2 \end{array}\right) = \frac{n (n «-¦+» 1)}{2}$$",
    "a near miss with an unknown function": r"$$\log \prod_{i=1}^n q(t_i) = «\sum¦\prod»_{i=1}^n \log q(t_i)$$",
    "a term too many": r"For a random $Z$, $$\mathrm{Var}(2Z + c) = 4 \mathrm{Var}(Z) «¦+ c^2»$$",
    "a count left out": r"Assume $\sum_{k=1}^K c_k = M$. Then $$\sum_{k=1}^K \frac{c_k + a}{M + «K¦» a} = 1$$",
    "symbols that should cancel": r"Let $t = \frac{«b - u¦u - a»}{b - a}$. $$t a + (1 - t) b = u$$",
    "a worked example": r"Take $a = 4$ and $c = -1$. The output is $$3a + c = «11¦13»$$",
    "a transpose among inferred shapes": r"$$\nabla_M \mathrm{tr}(M C) = C«^T¦»$$",
    "degrees": r"$$\cos 60 + \sin 90 = «3/2¦2»$$",
    "deltas for a derivative": r"$$\frac{\delta (a t)^2}{\delta t} = 2 a«^2¦» t$$",
    "a power of ten after e": r"$$\frac{4.5e6}{1e-3} = «4.5e9¦5.5e9»$$",
    "a value": r"$$\cosh^2 t - \sinh^2 t = «1¦2»$$",
}

NO_SLIPS = {
    "an update rule": r"$$w = w - \eta g, \quad t \leftarrow t + 1$$",
    "an equation to solve": r"$$x^2 = 2x + 3$$",
    "an equation, as the prose says": r"Solve $$(x + 1)^2 = 4 (x - 1)$$",
    "a constraint": r"$$\min_w w^T A w \quad \text{s.t.} \quad w^T w = 1, \; w^T A w \le w^T w$$",
    "an eigenvector": r"$$\mathbf{A} \mathbf{v} = \lambda \mathbf{v}$$",
    "a stationary point": r"Let $L = (w - a)^2$. At the best weight, $$\frac{\partial L}{\partial w} = 0$$",
    "a system": r"We get $$\begin{aligned} x + y &= 3 x y \\ x - y &= 2 \end{aligned}$$",
    "a property of a function": r"$$f(a + b) = f(a) + f(b)$$",
    "a differential equation": r"$$y'(t) = -2 y(t)$$",
    "independence": r"$$P(A, B) = P(A) P(B), \qquad E[XY] = E[X] E[Y]$$",
    "binary labels": r"$$(y - p)^2 = y - 2 y p + p^2$$",
    "a second example": r"Take $f(x) = x^2$. Now consider $$f(x) = x^3 + x$$",
    "a quoted mistake": r"It is wrong to write $$(a + b)^2 = a^2 + b^2$$",
    "broadcasting": r"For $X \in \mathbb{R}^{n \times d}$ and $b \in \mathbb{R}^{1 \times d}$, $$Y = X + b$$",
    "odd numbers": r"$$1 + 3 + \cdots + (2n - 1) = n^2$$",
    "a logarithm in bits": r"$$\log 8 = 3$$",
    "a rounded list": r"$$[e, e^2] = [2.72, 7.39]$$",
    "a truncated expansion": r"So $$g(t + s) = g(t) + s g'(t)$$",
    "a special case": r"$$r_i = a_i - c_i$$ So $$r_0 = a_0 + c_0$$",
    "a letter beside Euler's number": r"Let $0 < e_1 < 1$. $$e^{\ln e_1} + 1 = 1 + e_1$$",
    "a random vector": r"$$\mathrm{Cov}(\mathbf{M x}) = \mathbf{M} \mathrm{Cov}(\mathbf{x}) \mathbf{M}^T$$",
    "a total of parts": r"$$\sum_{k=1}^K n_k = n$$",
    "a typeface left off": r"$$s = \|u_i\|^2 + 1 = 1 + \|\mathbf{u}_i\|^2$$",
    "a set builder": r"$$\max \{ k : g(k) = 2^k \} = 0$$",
    "positive probabilities": r"$$p(a) \min(1, p(b) / p(a)) = \min(p(a), p(b))$$",
    "a solution from elsewhere": r"So $$a u = b + u$$ Using (3), we get $u = a + b$.",
    "a shape from far back": r"$A \in \mathbb{R}^{m \times n}$" + 20 * "\n" + r"Then $B = A A$.",
    "all outcomes": r"So $$P(X = a) (P(X = a) + P(X = b)) + P(X = b) = P(X = a) + P(X = b)$$",
    "Einstein's convention": r"$$c_i = \sum_j a_{ij} b_j$$ So, in Einstein notation, $$c_i = a_{ij} b_j$$",
    "a substitution": r"Let $f(x) = x^2$. So $$\int_{v(0)}^{v(x)} f(y) dy = \int_0^x f(v(y)) \frac{dv}{dy} dy$$",
    "a mean worked out": r"Here $\mu = a$. So $$s = \mathrm{Var}(X) = E[X^2] - \mu^2$$",
    "a capital of no shape": r"Let $A \in \mathbb{R}^{m \times n}$. $$B = A E A$$",
    "a pair of sizes": r"Let $j = k = 4$. $$h \times w = (j + 1) \times k$$",
    "values from a table": r"$P(B = 1) = 0.2$. $$P(A = 1, B = 1) + 0 = P(A = 1 \mid B = 1) P(B = 1) = 0.1$$",
    "another case": r"Here $k = 1$. Sometimes we have $k < 0$.",
    "components as superscripts": r"Let $u = 2$. $$[u^1, u^2]^T = [3, 4]^T$$",
    "a tangent plane": r"Let $f(\mathbf{x}) = \|\mathbf{x}\|^2$. Taylor gives $$f(\mathbf{x}) = f(\mathbf{a}) + \nabla f(\mathbf{a})^T (\mathbf{x} - \mathbf{a})$$",
    "a ratio": r"$8:4:2 = 4:2:1$",
    "the size of a set": r"$$|\mathcal{S}| = 2$$",
    "a property given pages ago": r"$$G = M Q^T Q M^T = M M^T$$",
    "a value given in words": r"With no offset, $$s = \sum_i a_i t_i + c = \sum_i a_i t_i$$",
    "a convention given later": r"$$g = c_0 + \sum_{j=1}^m c_j h_j(t) = \sum_{j=0}^m c_j h_j(t)$$",
    "a mean given in words": r"Let $u_i = t_i + 1$. So $$\sum_{i=1}^n (u_i - m) = 0$$",
    "a known mean": r"Here $\mu_Z = c$. Thus $$v = \mathrm{Var}(Z) = E[Z^2] - \mu_Z^2 = c^2 + 1 - c^2$$",
    "a quadratic form": r"$$\frac{\partial \mathbf{v}^T \mathbf{M} \mathbf{v}}{\partial \mathbf{v}} = 2 \mathbf{M} \mathbf{v}$$",
    "a second loss": r"Let $r = t - a$. One loss is $$L(t) = r^2$$ The robust one is $$L(t) = |r|$$",
    "a second mean": r"A die has $E[X] = 3.5$. A coin has $E[X] = 0 + 1/2$.",
    "other numbers put in": r"Take $m = 4$: $1/m = 0.25$. With eight, $\frac{2}{m} = \frac{2}{8}$.",
    "a function on its support": r"$$f(t) = 1, \quad t \in [0, 1]$$ So $$\int_{-\infty}^{\infty} t^2 f(t) dt = \int_0^1 t^2 dt$$",
    "one unknown of a system": r"Solving $$a_1 + 2 a_2 = 7$$ we get $$a_1 = 3$$",
    "rounded factors": r"$$3.0 \times 0.13 = 0.40$$",
    "a percentage": r"That is $3/4 = 75$%.",
    "the imaginary unit": r"$$\left(\frac{e^{it}}{i}\right)^2 = -e^{2it}$$",
    "repeated application": r"Let $g(t) = 2t$. Then $g^n(t) = 2^n t$.",
    "rows that are cases": r"$$\begin{aligned} |t| &= t \text{ if } t > 0 \\ &= -t \text{ if } t < 0 \end{aligned}$$",
    "a row that starts anew": r"$$\begin{aligned} & a + b = b + a \\ & -c - d =& -d - c \end{aligned}$$",
    "a logarithm of a product": r"$$\log \frac{1}{c} \exp(t) = t - \log c$$",
    "orders of growth": r"$$\mathcal{O}(3 n) = \mathcal{O}(n)$$",
    "identities of two sizes": r"Let $I \in \mathbb{R}^{n \times n}$ and $M \in \mathbb{R}^{m \times n}$. $$M I = M = I M$$",
    "a shape that keeps changing": r"$M \in \mathbb{R}^{m \times n}$, $v \in \mathbb{R}^n$. Or $v \in \mathbb{R}^k$."
    + 6 * "\n"
    + r"Then $u = M v$.",
    "a minor": r"$$\partial_{t} \sum_{i=1}^n t \, M_{\backslash i} = M_{\backslash i}$$",
    "values that are only mentioned": r"It is flat up to $s = 1.0$, and peaks near $s \approx 0.6$.",
    "an example left behind": r"$$M = \begin{bmatrix} 1 \\ 0 \end{bmatrix}$$ Square ones have $$\det MC = \det CM$$",
    "a condition under two sums": r"$$\left(\sum_{j=1}^n t_j\right)^2 = \sum_{j=1}^n t_j^2 + \mathop{\sum_{j=1}^n \sum_{k=1}^n}_{j \ne k} t_j t_k$$",
    "a change of units": r"$$2 \times 1.5 = 180$$ minutes.",
    "a law quoted in a sentence": r"Let $M \in \mathbb{R}^{m \times n}$. A symmetric matrix has $M^T = M$.",
    "a loose remark": r"It cancels, as $\sum_i e^{t_i + c} = e^c \sum e^t$.",
    "a sum that has terms": r"$$\sum_{k=t}^T a_k = a_t + \sum_{k=t+1}^T a_k$$",
    "an index among those listed": r"$$\frac{\partial}{\partial u_i} (u_1^2 + u_2^2) = 2 u_i$$",
    "an index in square brackets": r"$$(\mathbf{v})[c] = \exp(\mathbf{v}[c])$$",
    "a code for a label": r"$$2 = \begin{bmatrix} 0 \\ 1 \end{bmatrix}, \quad 5 = 11$$",
    "a factor that is cancelled": r"Assume $\frac{a}{a + b} = \frac{2 a}{m}$. So $$a + b = m / 2$$",
    "another estimate of a slope": r"If $$\frac{dg(t)}{dt} = \frac{g(t + s) - g(t)}{s}$$ is too coarse, use $$\frac{dg(t)}{dt} = \frac{g(t + s) - g(t - s)}{2s}$$",
    "an argument that passes its index": r"$$P(w_o \mid w_c) = u_o v_c$$ So $$\sum_j u_j v_c u_j = \sum_j P(w_j \mid w_c) u_j$$",
    "a dropped constant": r"$$\log (c e^{-x}) = -x + \text{const}$$",
}


def version(note, which):
    return re.sub("«(.*?)¦(.*?)»", lambda found: found[which], note)


def claims(note):
    return [step.status for step in check_latex(note).steps if step.status != "definition"]


@pytest.mark.parametrize("note", SLIPS.values(), ids=SLIPS)
def test_the_right_version_holds_and_the_wrong_one_is_refuted(note):
    assert claims(version(note, 1)) in (["proved"], ["tested"])
    assert claims(version(note, 2)) == ["refuted"]


@pytest.mark.parametrize("note", NO_SLIPS.values(), ids=NO_SLIPS)
def test_what_is_not_offered_as_an_identity_is_not_refuted(note):
    report = check_latex(note)
    assert report
    assert report.steps and not report.counts["unread"]
    assert all("failed on it" not in step.reason for step in report.steps)


def test_each_link_is_reported_on_the_line_of_its_sign():
    report = check_latex("$$\n(a + 1)^2\n= a^2 + a + 1\n\\\\ &= a^2 + 2a\n+ 1\n$$")
    assert [(step.line, step.status) for step in report.steps] == [(3, "refuted"), (4, "refuted")]
    assert "holds without it" in report.steps[1].hint


def test_two_slips_in_a_chain_are_told_apart():
    note = r"Let $J = (v^T x^i - t)^2$. $$\partial_t J = \partial_t (v^T x - t)^3 = t - v^T x$$"
    assert "factor of 2" in check_latex(note).refuted[-1].hint


def test_an_unread_side_leaves_the_rest_of_its_chain_checked():
    assert claims(r"\unheardof = 2 (a + b) = 2a + b") == ["unread", "refuted"]


def test_a_cancelled_divisor_stays_a_condition():
    (step,) = check_latex(r"\frac{x y}{x} = y").steps
    assert (step.status, step.conditions) == ("proved", ("x ≠ 0",))


def test_an_unstated_sign_is_shown_as_a_condition():
    (step,) = check_latex(r"\sqrt{4 \sigma^2} = 2 \sigma").steps
    assert (step.status, step.conditions) == ("proved", ("σ > 0",))


def test_a_definition_whose_shapes_cannot_fit_is_refuted():
    note = r"Let $U \in \mathbb{R}^{a \times b}$, $V \in \mathbb{R}^{b \times c}$. $$Z = «UV¦VU»$$"
    assert claims(version(note, 1)) == []
    assert claims(version(note, 2)) == ["refuted"]


def test_links_between_optima_are_checked():
    note = r"\arg\min_t -\sum_i \log q_t(x_i) = \arg\max_t \prod_i q_t(x_i)"
    assert claims(note) == ["proved"]


def test_a_definition_that_leads_back_to_itself_is_not_unfolded():
    report = check_latex(r"$$r_i = t_i - c$$ $$c = \sum_i r_i^2$$ $$\partial_c r_i^2 = -2 r_i$$")
    assert [step.reason for step in report.steps][1] == "an update rule"
    assert report.steps[2].status == "proved"


def test_a_condition_on_a_name_with_size_in_it_is_shown():
    (step,) = check_latex(r"\frac{\text{size} \cdot a}{\text{size}} = a").steps
    assert step.conditions == ("size ≠ 0",)


def test_only_text_is_taken():
    with pytest.raises(TypeError, match="takes a string"):
        check_latex(b"x = 1")
