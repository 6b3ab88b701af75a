"""Writing the saved model as an ONNX file, once it has proved to give the same answers."""

from workbench.base.errors import WorkbenchError
from workbench.deploy.onnx.results import ExportedGraph
from workbench.training.context import Context


def export_onnx(context: Context, out: str) -> ExportedGraph:
    raise WorkbenchError("No model can be converted to ONNX yet.")
