"""Predicting a file."""

import re
from pathlib import Path

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.deploy.saved import SavedModelView, near, saved_card
from screens.dialogs.ask import Ask, parse_number
from screens.dialogs.choose import Choose, column_options
from screens.dialogs.files import PickFile, SaveAs
from screens.style import ERROR, GOOD, QUIET, WARNING, line, press, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.text import count, number
from workbench.deploy.card import Card
from workbench.deploy.destination import Destination, predictions_file
from workbench.deploy.predict import PREDICT, RANK, Predicted
from workbench.deploy.top_rows import usual_reasons

USUAL_TOP = 100
MOST_LEVELS = 8
OUTSIDE = "out_of_domain_columns"
TOLD_BELOW = re.compile(r"(reason|push)_\d+|out_of_domain(_columns)?")
MOST_ANSWERS = 4  # columns that never give way: a rank, a prediction and its interval


class PredictView(SavedModelView):
    TITLE = "Predict"
    COVERS = ("reasons, SHAP, contributions", "rank, top, ranked list")
    HELP = """Every row gets a prediction, in its order, beside its own cells. The file is
    read as the training file was, and its columns are matched by name.

    Classes come with their probabilities, and numbers with a 90% interval. An x marks a row
    that is beyond the training range, has a new category or cannot be read: trust its prediction
    less. Below the table are those columns, and the reasons, for the row under the cursor.

    r adds the columns that contributed most to each prediction. The file also gets each one's
    contribution, as push_1 and so on: how far it moved the prediction, as a SHAP value does.

    l lists only the highest predictions, in order and with reasons, and says how much so many
    rows held in the backtests.

    A submission holds only an id column and the target. Cells are written as they were read; for a
    spreadsheet, t puts an apostrophe before those that it would run as formulas."""
    LISTED = "the highest"

    def build(self) -> list[Widget]:
        self.state, self.rows = Prose(), Rows(classes="ruled")
        self.detail = Prose(classes="ruled")
        self.defuse = False
        return [self.state, self.rows, self.detail]

    def show(self) -> None:
        card, job = self.card, self.job(PREDICT)
        done = None if job else self.latest(PREDICT)
        options = ["for a spreadsheet"] if self.defuse else []
        if self.reasons:
            options.append(count(self.reasons, "reason"))
        self.aside = ", ".join(options)
        self.heading = f"Predict with {card.model} of run {card.run}"
        self.rows.display, self.detail.display = not job, False
        if job:
            self.state.show("", f"Predicting {near(job.request.arguments['file'])}…")
        elif done is None:
            whole = f"each {card.log.entity} of a log" if card.log else "a file"
            self.state.show(
                self.caution(),
                press("Enter", f"to predict {whole}."),
                press("l", f"for a ranked list of {self.LISTED}.")
                if card.task.supervised
                else None,
                press("s", "for a submission: an id and the target.") if self.of_target else None,
            )
            self._show_inputs(card)
        else:
            what = f"the top {done.rows:,}" if done.ranked else count(done.rows, "prediction")
            wrote = f"{what} in {near(done.out)}"
            notes = [line(("! ", WARNING), (note, QUIET)) for note in done.notes]
            notes[:0] = [styled(f"✗ {warning}", ERROR) for warning in done.warnings]
            saved = line(("Saved ", GOOD), wrote)
            self.state.show(self.caution(done.stamp), saved, done.decision or None, *notes)
            self._show_first(done, card)

    def _show_inputs(self, card: Card) -> None:
        formats = card.formats_read
        names = [name for name in card.columns_read if name in formats]
        rows = [[name, formats[name].kind, _seen(card, name)] for name in names]
        self.rows.show(["It reads", "Kind", "Trained on"], rows)

    def _show_first(self, done: Predicted, card: Card) -> None:
        """The reasons and the columns out of range are long, so they stand below the table."""
        outputs, inputs = done.header[: done.outputs], range(done.outputs, len(done.header))
        answers = [k for k, name in enumerate(outputs) if not TOLD_BELOW.fullmatch(name)]
        ids = [name for name, format in card.formats.items() if format.kind == "id"][:1]
        ids = [RANK, *ids] if done.ranked else ids
        shown = sorted([*answers, *inputs], key=lambda k: done.header[k] not in ids)
        is_numeric = bool(card.intervals or card.arms)
        numbers = [k for k in answers if outputs[k] not in (RANK, "action")]
        if not is_numeric:
            numbers = numbers[1:]
        elif not outputs:  # a submission: the id, then the prediction
            numbers = [1]
        written = number if is_numeric else "{:.3f}".format
        kept = {*answers[:MOST_ANSWERS], *shown[:2]}
        columns = [Column(done.header[k], k in numbers, written, k not in kept) for k in shown]
        told = [dict(zip(outputs, row, strict=False)) for row in done.first]
        rows: list[list[Cell]] = [
            [
                styled("x" if answer.get(OUTSIDE) else "", WARNING),
                *(float(row[k] or "nan") if k in numbers else row[k] for k in shown),
            ]
            for row, answer in zip(done.first, told, strict=True)
        ]
        self.rows.show(["", *columns], rows, empty="The file has no rows.")
        if len(rows) < done.rows and not self.aside:
            self.aside = f"the first {len(rows)} rows"
        if self.rows.index is not None and (said := _about_row(told[self.rows.index])):
            self.detail.show(*said)
            self.detail.display = True

    @property
    def of_target(self) -> bool:
        """Whether the saved model predicts a column, and not the effect of a treatment."""
        try:
            return bool((card := saved_card(self.store)) and not card.arms)
        except WorkbenchError:
            return False

    @action("enter", "predict a file", footer="predict a file", when="has_model")
    def pick(self, submission: str | None = None, top: int | None = None) -> None:
        card, reasons = self.card, self.reasons or (usual_reasons(self.card) if top else 0)

        def name_output(file: Path) -> None:
            def guarded(out: Path) -> Destination:
                return predictions_file(out, self.store.project, self.store.recipe, file)

            def start(out: Destination) -> None:
                self.store.start(
                    PREDICT,
                    file=str(file),
                    out=str(out.path),
                    submission=submission,
                    defuse=self.defuse,
                    reasons=0 if submission else reasons,
                    top=top,
                )

            kind = "submission" if submission else "list" if top else "predictions"
            name = f"{file.name.split('.')[0]}-{kind}.csv"
            self.shell.open(SaveAs(f"Save the {kind} as", name, guarded, start))

        file = self.default_file
        if submission and not self.store.recipe.data.test:  # a competition calls its file "test"
            file = min(file.parent.glob(f"*test*{file.suffix}"), default=file)
        self.shell.open(PickFile(f"A file for {card.model} to predict", name_output, file))

    @action(
        "s", "predict a file as a competition submission", footer="submission", when="of_target"
    )
    def submit(self) -> None:
        kinds = {name: each.kind for name, each in self.card.formats.items()}
        kinds.pop(self.card.context.target or "", None)
        names = sorted(kinds, key=lambda name: kinds[name] != "id")
        options = column_options(kinds, names)
        self.shell.open(Choose("The column that names each row", options, self.pick))

    @action("l", "list the rows with the highest predictions", footer="list", when="has_model")
    def list_top(self) -> None:
        def accept(typed: str) -> None:
            rows = parse_number(typed or str(USUAL_TOP))
            if rows < 1 or rows % 1:
                raise WorkbenchError("Type a whole number of rows, 1 or more.")
            self.pick(top=int(rows))

        if not self.card.task.supervised:
            raise WorkbenchError("Segments have no order, so they have no top rows.")
        note = f"As many as you can act on. Enter alone lists {USUAL_TOP}."
        self.shell.open(Ask("How many rows", accept, "", note))

    @action("r", "give reasons for each row", footer="reasons", when="of_target")
    def choose_reasons(self) -> None:
        self.ask_reasons()

    @action("t", "write for a spreadsheet, or verbatim", footer="spreadsheet", when="has_model")
    def toggle_spreadsheet(self) -> None:
        self.defuse = not self.defuse
        how = "with an apostrophe before each formula" if self.defuse else "with its cells verbatim"
        self.shell.say(f"The next file is written {how}.")


def _about_row(answer: dict[str, str]) -> list[Text]:
    said, reasons = [], []
    for key, column in answer.items():
        if key.startswith("reason_") and column:
            push = float(answer[key.replace("reason", "push")])
            reasons.append(f"{column} {'+' if push > 0 else ''}{number(push, 2)}")
    if reasons:
        said.append(line(("Reasons: ", QUIET), "; ".join(reasons)))
    if outside := answer.get(OUTSIDE):
        said.append(line(("x Outside the training range: ", WARNING), outside))
    return said


def _seen(card: Card, name: str) -> str:
    if levels := card.domain.levels.get(name):
        return ", ".join(levels[:MOST_LEVELS]) + (", …" if len(levels) > MOST_LEVELS else "")
    if name in card.domain.ranges and card.formats_read[name].kind == "numeric":
        return " to ".join(map(number, card.domain.ranges[name]))
    return ""
