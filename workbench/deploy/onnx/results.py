"""Exporting to ONNX as an analysis. It is light to import."""

from workbench.deploy.results import DECISIONS, Exported
from workbench.training.analysis import analysis
from workbench.training.context import Context


class ExportedGraph(Exported):
    """`difference` is the largest between onnxruntime's numbers and Workbench's own."""

    difference: float


@analysis("onnx", "Writing the ONNX graph", DECISIONS)
def ONNX(context: Context, *, out: str) -> ExportedGraph:
    from workbench.deploy.onnx.export import export_onnx

    return export_onnx(context, out)
