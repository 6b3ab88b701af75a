"""An equation as text: for people, and for SymPy."""

import builtins
import keyword
import math
import unicodedata
from collections.abc import Callable

from workbench.estimators.formula.equation import (
    Node,
    columns_in,
    is_constant,
    node_size,
    parts_of,
    product_of,
    split_coefficient,
)


def readable(node: Node, names: list[str]) -> str:
    """Such as `2·a·b/c²`. A name that is not one word is put in backticks."""

    def name(column: int) -> str:
        return names[column] if names[column].isidentifier() else f"`{names[column]}`"

    def raised(exponent: str) -> str:
        return {"2": "²", "3": "³"}.get(exponent, f"^{exponent}")

    return _Writer(name, "·", raised).write(node)


def for_sympy(node: Node, names: list[str]) -> str:
    """Text that `sympy.sympify` reads with each column as the symbol of its own name."""
    import sympy  # slow to import, and only its names are needed

    def name(column: int) -> str:
        word = names[column]
        taken = keyword.iskeyword(word) or word in sympy.__all__ or hasattr(builtins, word)
        plain = word.isidentifier() and unicodedata.is_normalized("NFKC", word)
        bare = plain and word.replace("_", "a").isalnum() and not taken
        return word if bare else f"Symbol({word!r})"

    return _Writer(name, "*", lambda exponent: f"**{exponent}").write(node)


class _Writer:
    def __init__(self, name: Callable[[int], str], times: str, raised: Callable[[str], str]):
        self.name, self.times, self.raised = name, times, raised

    def write(self, node: Node) -> str:
        signed = [split_coefficient(term) for term in parts_of(node, "+")]
        signed.sort(key=lambda term: (-node_size(term[1]), [*columns_in(term[1]), math.inf]))
        first = next((n for n, (coefficient, _) in enumerate(signed) if coefficient > 0), 0)
        signed.insert(0, signed.pop(first))  # `3 - x` reads better than `-x + 3`
        line = "".join(
            (" - " if coefficient < 0 else " + ")
            + self._product(product_of(abs(coefficient), rest))
            for coefficient, rest in signed
        )
        return ("-" if line[1] == "-" else "") + line[3:]

    def _product(self, node: Node) -> str:
        above, below = [], []
        for factor in parts_of(node, "*"):
            if not is_constant(factor) and factor[0] == "^" and factor[2] < 0:
                inverse = factor[1] if factor[2] == -1 else ("^", factor[1], -factor[2])
                below.append(self._factor(inverse))
            else:
                above.append(self._factor(factor))
        top, bottom = self.times.join(above) or "1", self.times.join(below)
        return f"{top}/({bottom})" if len(below) > 1 else f"{top}/{bottom}" if below else top

    def _factor(self, node: Node) -> str:
        if is_constant(node):
            return f"{node:.12g}"
        if node[0] == "x":
            return self.name(node[1])
        if node[0] in "+*":
            return f"({self.write(node)})"
        if node[0] != "^":
            return f"{node[0]}({self.write(node[1])})"
        if node[2] == 0.5:
            return f"sqrt({self.write(node[1])})"
        base = f"({self.write(node[1])})" if node[1][0] == "^" else self._factor(node[1])
        return base + self.raised(f"{node[2]:.12g}")
