"""An ONNX graph under construction, written as arithmetic on tensors of doubles."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import DoubleTensorType

from workbench.base.errors import WorkbenchError

ML, MICROSOFT = "ai.onnx.ml", "com.microsoft"
OPSETS = {"": 20, ML: 4, MICROSOFT: 1}  # 20 is the first that splits and matches text
IR_VERSION = 9
INEXACT = ("Log", "Exp", "Pow", "Sin", "Cos", "Tanh")  # their last digit varies with the library

T = TypeVar("T")


class UnconvertibleError(WorkbenchError):
    """A part of the model that a graph cannot hold. Its message is a clause that names it."""


@contextmanager
def inside(part: str) -> Iterator[None]:
    """Say which model or step a refusal is about."""
    try:
        yield
    except UnconvertibleError as error:
        raise UnconvertibleError(f"in {part}, {error}") from None
    except Exception as error:  # a library's converter, on settings that it does not expect
        cause = f"{type(error).__name__}: {error}"
        raise UnconvertibleError(f"in {part}, the converter failed ({cause})") from error


def converter_for(converters: Mapping[Any, T], fitted: Any) -> T:
    """By its exact type, since a subclass may do anything, or by that type's full name."""
    kind = type(fitted)
    if converter := converters.get(kind) or converters.get(f"{kind.__module__}.{kind.__name__}"):
        return converter
    raise UnconvertibleError(f"there is no converter for `{kind.__name__}`")


def _operator(name: str, reflected: bool = False) -> Callable[..., "Tensor"]:
    def apply(self: "Tensor", other: Any) -> "Tensor":
        other = other if isinstance(other, Tensor) else np.asarray(other, float)
        return self.graph.op(name, *((other, self) if reflected else (self, other)))

    return apply


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph, usually a matrix with a row for each row of the table."""

    graph: "Graph"
    name: str

    __array_ufunc__ = None  # so that an array on the left leaves the arithmetic to this class
    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __matmul__, __pow__ = _operator("Div"), _operator("MatMul"), _operator("Pow")
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __and__, __or__ = _operator("And"), _operator("Or")

    def __invert__(self) -> "Tensor":
        return self.op("Not")

    def __floordiv__(self, other: Any) -> "Tensor":
        return (self / other).floor()

    def op(self, name: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.op(name, self, *others, **attributes)

    def cast(self, to: int = TensorProto.DOUBLE) -> "Tensor":
        return self.op("Cast", to=to)

    def as_float32(self) -> "Tensor":
        """Still doubles, but rounded as the libraries that work in single precision round."""
        return self.cast(TensorProto.FLOAT).cast()

    def floor(self) -> "Tensor":
        nearest = self.op("Round")  # older runtimes have no Floor for doubles
        return nearest - (nearest > self).cast()

    def clip(self, low: Any = -np.inf, high: Any = np.inf) -> "Tensor":
        """NaN stays, which runtimes disagree on in Clip, Min and Max."""
        low, high = 1.0 * low, 1.0 * high
        raised = (self < low).where(low, self)
        return (raised > high).where(high, raised)

    def where(self, yes: Any, no: Any) -> "Tensor":
        return self.op("Where", yes, no)

    def finite(self) -> "Tensor":
        return self.op("IsInf").where(np.nan, self)

    def filled(self, fills: Any) -> "Tensor":
        return self.op("IsNaN").where(fills, self)

    def columns(self, positions: Any) -> "Tensor":
        return self.op("Gather", np.asarray(positions, np.int64), axis=1)

    def row_sums(self) -> "Tensor":
        return self.op("ReduceSum", [1])

    def positions_in(self, keys: Sequence[Any], default: int = -1) -> "Tensor":
        """Each cell's position among distinct `keys`, which are text or else doubles."""
        given: dict[str, Any] = {"keys_strings": list(keys)}
        if not isinstance(keys[0], str):
            given = {"keys_tensor": numpy_helper.from_array(np.array(keys, float))}
        positions = list(range(len(keys)))
        return self.op(
            "LabelEncoder", domain=ML, values_int64s=positions, default_int64=default, **given
        )

    def rows_of(self, table: Any) -> "Tensor":
        """For a column of positions, those rows of a vector or a matrix. -1 is the last."""
        table = np.asarray(table)
        rows = self.graph.op("Gather", table.reshape(len(table), -1), self.op("Reshape", [-1]))
        return rows if table.dtype.kind in "UO" else rows.cast()


def side_by_side(blocks: Sequence[Tensor]) -> Tensor:
    return blocks[0] if len(blocks) == 1 else blocks[0].op("Concat", *blocks[1:], axis=1)


class Graph:
    """What is asked for twice is computed once, and what no output needs is left out.

    No name inside it is one of its `columns`, after which the inputs are named.
    """

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns
        self.inputs: list[onnx.ValueInfoProto] = []
        self.nodes: dict[str, onnx.NodeProto] = {}
        self.constants: dict[str, TensorProto] = {}
        self.inexact: set[str] = set()  # the tensors that come of an operator in `INEXACT`
        self._names: dict[bytes, str] = {}
        self._prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in columns))

    def input(self, name: str, kind: int, about: str) -> Tensor:
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows", 1], about))
        return Tensor(self, name)

    def _name_of(self, content: Any) -> str:
        digest = sha256(content.SerializeToString()).digest()
        return self._names.setdefault(digest, f"{self._prefix}{len(self._names)}")

    def constant(self, values: Any) -> Tensor:
        values = np.asarray(values)
        made = numpy_helper.from_array(
            values.astype(object) if values.dtype.kind == "U" else values
        )
        made.name = self._name_of(made)
        self.constants[made.name] = made
        return Tensor(self, made.name)

    def for_each_row(self, values: Any) -> Tensor:
        """The same value, or row of values, for as many rows as the inputs have."""
        shape = Tensor(self, self.inputs[0].name).op("Shape")
        return self.op("Expand", np.reshape(values, (1, -1)), shape)

    def op(self, name: str, /, *inputs: Any, **attributes: Any) -> Tensor:
        given = [each if isinstance(each, Tensor) else self.constant(each) for each in inputs]
        return self._added(helper.make_node(name, [each.name for each in given], [], **attributes))

    def _added(self, node: onnx.NodeProto) -> Tensor:
        name = self._name_of(node)
        node.output.append(name)
        if node.op_type == "StringSplit":
            node.output.append(f"{name} count")
        if node.op_type in INEXACT or self.inexact.intersection(node.input):
            self.inexact.add(name)
        self.nodes.setdefault(name, node)
        return Tensor(self, name)

    def sklearn(self, fitted: Any, x: Tensor, **options: Any) -> Tensor:
        """The last output of skl2onnx's graph for a scikit-learn estimator, in doubles."""
        converted = convert_sklearn(
            fitted,
            initial_types=[("x", DoubleTensorType([None, fitted.n_features_in_]))],
            target_opset={"": OPSETS[""], ML: 3},
            options=options or None,
        ).graph
        known = {each.name: numpy_helper.to_array(each) for each in converted.initializer}
        tensors = {name: self.constant(values) for name, values in known.items()} | {"x": x}
        for node in converted.node:
            (output,) = node.output
            copy = helper.make_node(node.op_type, [tensors[name].name for name in node.input], [])
            copy.domain = node.domain
            copy.attribute.extend(node.attribute)
            tensors[output] = self._added(copy)
        return tensors[converted.output[-1].name]

    def model(self, outputs: Mapping[str, tuple[Tensor, int, int | None]]) -> onnx.ModelProto:
        """An output is a tensor with its type, and its width unless it has one value for a row."""
        ends, declared = [], []
        for name, (tensor, kind, width) in outputs.items():
            while name in self.columns:
                name += "_"
            shaped = tensor if width else tensor.op("Reshape", [-1])
            ends.append(helper.make_node("Identity", [shaped.name], [name]))
            shape: list[Any] = ["rows", width] if width else ["rows"]
            declared.append(helper.make_tensor_value_info(name, kind, shape))
        needed, nodes = {end.input[0] for end in ends}, []
        for name, node in reversed(self.nodes.items()):
            if name in needed:
                nodes.append(node)
                needed.update(node.input)
        constants = [each for name, each in self.constants.items() if name in needed]
        graph = helper.make_graph([*nodes[::-1], *ends], "model", self.inputs, declared, constants)
        domains = sorted({"", *(node.domain for node in nodes)})
        opsets = [helper.make_opsetid(domain, OPSETS[domain]) for domain in domains]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
