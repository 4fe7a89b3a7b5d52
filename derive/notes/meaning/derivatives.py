"""Derivatives, however they are written: ∂/∂x, ∇, primes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import sympy as sp

from derive.notes.limits import Senseless, Unsupported
from derive.notes.meaning import symbols, unfolding
from derive.notes.meaning.arrays import is_array
from derive.notes.meaning.scope import bases_in
from derive.notes.syntax.labels import Label, label_of, labels_in
from derive.notes.syntax.tree import Node, name, show
from derive.notes.syntax.vocabulary import plain
from derive.terms.binding import free_variables, substitute
from derive.terms.calculus import Gradient, Hessian

if TYPE_CHECKING:
    from derive.notes.meaning.values import Meaning


def nabla(m: Meaning, operator: Node, operand: Node) -> sp.Basic:
    """∇f(x), ∇_w L, ∇²f and ∂_x f."""
    below, above = operator.script("sub"), operator.script("sup")
    if above and above.text != "2":
        raise Unsupported(f"{show(operator)} is not checked")
    order = 2 if above else 1
    if below:
        if below.is_list:
            raise Unsupported("a gradient in several arrays at once is not checked")
        return derivative(m, operand, [below] * order)
    function = label_of(operand)
    known = unfolding.definitions(m, function) if function else []
    if known and known[0][0].head.arguments:
        listed = Node("listing", "", known[0][0].head.arguments)
        operand = Node("call", "", (operand, Node("bracket", "()", (listed,))))
    if operand.kind != "call":
        raise Unsupported(f"∇ names no variable in {show(operator)}{show(operand)}")
    first, *others = operand.args[1].args[0].items
    if others:
        variables = [m.value(item) for item in (first, *others)]
        if not all(isinstance(variable, sp.Symbol) for variable in variables):
            raise Unsupported("∇ of a function of several arrays names no variable")
        with m.binding({}, *variables):
            value = m.arrays.number(m.value(operand), "the function under ∇")
        return (Gradient if order == 1 else Hessian)(value, variables)
    return slope(m, lambda at: m.value(operand.replaced({first: at})), first, sp.Integer(order))


def slope(m: Meaning, function: Callable[[Node], sp.Basic], at: Node, order: sp.Expr) -> sp.Basic:
    """The derivative of a function of one variable, at a point."""
    point = m.value(at)
    m.trace.free_derivative |= _is_variable(point)
    place = name(f"u{len(m.varying)}")
    variable = symbols.local(m, f"ξ{len(m.varying)}", point)
    if point in m.arrays.open:
        m.arrays.open[variable] = m.arrays.open[point]
    atoms, m.trace.atoms = m.trace.atoms, set()
    with m.binding({Label(place.text): variable}, variable):
        value = function(place)
    # An unknown function is met here at one point only, unless that point itself varies.
    fixed = not any(symbols.carriers(v) & free_variables(point) for v in m.varying)
    detail = (order, point) if fixed and not free_variables(point) & set(m.trace.ranges) else None
    m.trace.atoms = atoms | {
        (b, detail if d is None and b in m.trace.calls else d) for b, d in m.trace.atoms
    }
    if is_array(variable) or is_array(value):
        if order not in (1, 2):
            raise Unsupported("a derivative of this order in a vector is not checked")
        for _ in range(order):
            value = _differentiated(m, value, variable)
    else:
        value = sp.Derivative(value, (variable, order))
    return substitute(value, {variable: point})


def derivative(m: Meaning, body: Node, variables: Sequence[Node]) -> sp.Basic:
    """The derivative of ``body`` in each of ``variables``."""
    if not variables:
        return m.value(body)
    written, *others = variables
    target = written.bare
    squared = target.kind == "sup" and target.args[1].text == "2"
    target = target.args[0] if squared else target
    label = label_of(target)
    if label is None or (label.samples and symbols.split(m, target)[1]):
        raise Unsupported(f"a derivative in {show(written)} is not checked")
    body, point = _taken_at(m, body, label)
    if label.positions and any(index.kind != "number" for index in label.positions):
        m.learn("family", label.kind)
    if label not in m.bound and unfolding.definitions(m, label):
        if label.positions or m.choices.whether(("independent", label), False):
            m.learn("held", label.base)
    elif label.base in ("e", "π"):
        m.learn("held", label.base)
    variable = symbols.labelled(m, label)
    alone = all(other.kind != label.kind for other in labels_in(body))
    if variable in m.arrays.open and not label.positions and alone:
        # ∇_w of a formula in the entries w_j makes w a vector.
        kinds = {other.kind for other in m.structure.uncalled}
        if (label.base, 1, 0) in kinds and label.base not in m.scope.reachable(
            bases_in(body) - {label.base}
        ):
            m.arrays.promote(variable)
    if point is not None or not _is_variable(variable) or unfolding.definitions(m, label):
        point = variable if point is None else point
        variable = symbols.local(m, f"{label.text}′", point)
    with m.binding({} if label.positions and point is None else {label: variable}, variable):
        value = _dependent(
            m, body, others, variable, show(Node("derivative", "", (body, *variables)))
        )
    if squared:
        m.trace.given.append(
            sp.Gt(m.arrays.number(variable if point is None else point, "a variance"), 0)
        )
        value = m.arrays.multiply([1 / (2 * variable), value])
    if point is None:
        m.trace.free_derivative = True
        return value
    return substitute(value, {variable: point})


def _is_variable(value: sp.Basic) -> bool:
    if isinstance(value, sp.FunctionMatrix):
        value = value.lamda.expr
    if isinstance(value, sp.matrices.expressions.matexpr.MatrixElement):
        value = value.parent
    return isinstance(value, sp.Symbol | sp.Indexed | sp.MatrixSymbol)


def _taken_at(m: Meaning, body: Node, label: Label) -> tuple[Node, sp.Basic | None]:
    """In ∂f(x₀)/∂x, the function is differentiated first and evaluated after."""
    if body.kind != "call" or label.base in bases_in(body.args[1]) or label.positions:
        return body, None
    arguments = body.args[1].args[0].items
    function = label_of(body.args[0])
    known = unfolding.definitions(m, function) if function else []
    parameters = [label_of(node) for node in known[0][0].head.arguments or ()] if known else [label]
    if len(parameters) != len(arguments) or label not in parameters:
        return body, None
    argument = arguments[parameters.index(label)]
    if (
        label.base in m.scope.reachable(bases_in(argument))
        and plain(argument.core.text or "?")[0] != plain(label.base)[0]
    ):
        return body, None
    moved = body.args[1].replaced({argument: name(label.base)})
    return body._replace(args=(body.args[0], moved)), m.value(argument)


def _dependent(
    m: Meaning, body: Node, others: list[Node], variable: sp.Basic, text: str
) -> sp.Basic:
    """The derivative, with care for a body that shows no dependence on the variable."""
    atoms = set(m.trace.atoms)
    value = derivative(m, body, others)
    if free_variables(value) & symbols.carriers(variable) or value.is_number:
        return _differentiated(m, value, variable)
    if any(m.knows("held", base) for base in m.scope.reachable(bases_in(body))):
        raise Senseless("a name that hides the variable cannot also be held fixed")
    lone = label_of(body.bare)
    if (
        lone
        and isinstance(value, sp.Symbol)
        and isinstance(variable, sp.Symbol)
        and not others
        and m.choices.whether("letters are functions", False)
    ):
        m.trace.functions[value] = (*m.trace.functions.get(value, ()), variable)
        return _differentiated(m, value, variable)
    if not lone or not m.choices.whether(("varies", lone), True):
        m.trace.doubts.append(f"{show(body)} may depend on a variable that it does not show")
        if (not lone and body.kind == "call") or others:
            raise Unsupported(f"{text} is not known")
        return _differentiated(m, value, variable)
    m.trace.atoms = atoms
    if is_array(value) and is_array(variable):
        m.trace.doubts.append(f"{text} is not known")
        m.arrays.ranks.setdefault(text, 2)
    running = sorted(free_variables(sp.Tuple(value, variable)) & set(m.trace.ranges), key=str)
    shapes = [part.shape for part in (value, variable) if is_array(part)]
    return symbols.unknown(
        m, text, [*running, *m.varying[:-1]], shapes[0] if len(shapes) == 1 else ()
    )


def _differentiated(m: Meaning, value: sp.Basic, variable: sp.Basic) -> sp.Basic:
    arrays = m.arrays
    if not is_array(variable):
        return arrays.entrywise(lambda v: sp.Derivative(v, variable), value, by_entry=True)
    if isinstance(value, Gradient) and value.wrt == variable and variable.cols == 1:
        return Hessian(value.expr, variable)
    if not is_array(value):
        if isinstance(variable, sp.MatrixSymbol):
            found = Gradient(value, variable)
        else:
            found = arrays.tabulate(
                variable.shape, lambda i, j: sp.Derivative(value, arrays.entry(variable, i, j))
            )
        if (
            variable.cols == 1
            and m.knows("misfit")
            and m.choices.whether("gradients are rows", False)
        ):
            return arrays.transpose(found)
        return found
    if 1 not in value.shape or variable.cols != 1:
        raise Senseless("the derivative of an array in a matrix has more than two axes")
    column = value if value.cols == 1 else arrays.transpose(value)
    jacobian = arrays.tabulate(
        (column.rows, variable.rows),
        lambda i, j: sp.Derivative(arrays.entry(column, i, 0), arrays.entry(variable, j, 0)),
    )
    return jacobian if m.choices.whether("Jacobian", True) else arrays.transpose(jacobian)
