"""Writing the saved model as an ONNX file, once it has proved to give the same answers."""

from importlib.util import find_spec
from pathlib import Path

from workbench.base import text
from workbench.base.errors import WorkbenchError, listed
from workbench.base.file_kinds import ONNX_FILE
from workbench.deploy.card import DECISIONS, load_card
from workbench.deploy.destination import Destination
from workbench.deploy.newer_log import require_no_log
from workbench.deploy.predictor import Predictor
from workbench.deploy.reference import training_rows
from workbench.export.exported import Exported
from workbench.export.folder.retained_data import kept_cells
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

LIBRARIES = ("onnx", "onnxmltools", "onnxruntime", "skl2onnx")
NEEDS_EXTRA = (
    "Exporting to ONNX needs skl2onnx, onnxmltools and onnxruntime, from the `onnx` extra: "
    "`uv sync --extra onnx`, or `pip install '.[onnx]'`."
)


class ExportedGraph(Exported):
    """`difference` is the largest between onnxruntime's numbers and Workbench's own."""

    difference: float


@analysis("onnx", "Writing the ONNX graph", DECISIONS)
def ONNX(context: Context, *, out: str) -> ExportedGraph:
    if not all(map(find_spec, LIBRARIES)):
        raise WorkbenchError(NEEDS_EXTRA)
    from workbench.export.onnx.alternative import advice
    from workbench.export.onnx.comparison import checked_graph, trial_rows
    from workbench.export.onnx.convert import holding_cells, holding_rows
    from workbench.export.onnx.graph import UnconvertibleError
    from workbench.export.onnx.steps import UnconvertibleStepError

    destination = Destination(Path(out), ONNX_FILE, context.home, context.recipe)
    load_card(context.home).require_no_weights("An ONNX graph")
    context.progress(0, "Loading the model")
    predictor = Predictor.open(context.home, context.recipe)
    card = predictor.card
    refusal = f"`{card.model}` cannot be converted to ONNX"
    if not card.task.supervised:
        raise WorkbenchError(f"{refusal}, nor can any clustering. Export it with --model FOLDER.")
    require_no_log(card, "An ONNX graph")
    if card.related:
        raise WorkbenchError(f"{refusal}: it reads related tables. Export it with --model FOLDER.")
    if card.shaping.changes(card.columns):
        raise WorkbenchError(f"{refusal}: a query makes its inputs. Export it with --model FOLDER.")
    if any(stage.can_flag for stage in card.shaping.stages[card.shaping.mixing :]):
        raise WorkbenchError(
            f"{refusal}: a graph cannot flag the rows outside its query's WHERE. Export it with "
            "--model FOLDER, or train on what `workbench prepare` writes."
        )
    cells = trial_rows(training_rows(context.home, card)[card.columns])
    try:
        graph, found = checked_graph(predictor, cells, lambda at, m: context.progress(0.8 * at, m))
    except UnconvertibleStepError as error:
        raise WorkbenchError(
            f"{refusal}: {error}. Every model has that step, so none can. Remove it in the "
            "Features stage and race again, or export with --model FOLDER."
        ) from None
    except UnconvertibleError as error:
        raise WorkbenchError(f"{refusal}: {error}. {advice(context, predictor, cells)}") from None
    with destination.writing() as scratch:
        scratch.write_bytes(graph)
    sentences = [
        f"Wrote the ONNX graph of {card.model} to {out} ({text.byte_size(len(graph))}).",
        f"In onnxruntime, on {text.count(found.rows, 'row')}, its largest difference from "
        f"Workbench is {text.number(found.difference, 2)}.",
    ]
    if found.undecided:
        sentences += [f"That tips {text.count(found.undecided, 'tied row')} to another class."]
    if holders := holding_rows(predictor):
        sentences += [f"It holds training rows, scaled, for {listed(holders)}."]
    if holders := holding_cells(predictor):
        sentences += [f"It may hold single rows' values and target, for {listed(holders)}."]
    sentences += kept_cells(predictor.estimator, card, training_rows(context.home, card))
    summary = " ".join(sentences)
    return ExportedGraph(stamp=card.stamp, out=out, summary=summary, difference=found.difference)
