"""The keys of the Compare view that change what it is asked. Each is an edit to the recipe."""

from functools import partial
from typing import Any

from screens.actions import action
from screens.data.browser import COMPLETED_LEVELS
from screens.data.shown import unfiltered
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, ChooseMany, Option, column_options
from screens.view import View
from workbench.base.errors import WorkbenchError, listed
from workbench.base.recipe import Compare, Recipe
from workbench.data.browse import Query, row_order
from workbench.data.compare.allocation import group_names, read_split
from workbench.data.compare.comparison import Comparison
from workbench.data.compare.groups import read_threshold, suggest_columns
from workbench.data.compare.question import asking, other_columns
from workbench.features.completion import complete_expression
from workbench.features.preview import ColumnNote
from workbench.sources.table import Table

NONE = Option(None, "(none)")
ASSIGNMENTS = [
    Option(
        "random",
        "Yes, by lot",
        "an experiment",
        "Chance alone put each row in its group, so a clear difference is the group's effect.",
    ),
    Option(
        "observed",
        "No, they were observed",
        "adjust for other columns",
        "People chose, or were chosen. Rows that are otherwise alike are compared, which gives an "
        "effect only if no cause is missing from the table.",
    ),
    Option(None, "Do not say", "only the difference", "It then says nothing about causes."),
]


class CompareSettings(View):
    @property
    def comparison(self) -> Comparison:
        """The value under the cursor."""
        raise NotImplementedError

    @property
    def table(self) -> Table:
        return unfiltered(self).table

    @property
    def recipe(self) -> Recipe:
        """With suggested columns in place of those that are not chosen, or are gone."""
        recipe, table = self.store.recipe, self.table
        known, said = {*table.formats, *self.store.table.formats}, recipe.compare
        values = [name for name in said.values if name in known]
        value, by = next(iter(values), None), said.by if said.by in known else None
        if not by and recipe.goal.treatment != value and recipe.goal.treatment in known:
            by = recipe.goal.treatment
        if not (value and by):
            value, by = self.derive(suggest_columns, table, recipe.goal.target, value, by)
        if not values and value:
            values = [value]
        values = [name for name in values if name != by]
        if (tuple(values), by) == (said.values, said.by):
            return recipe
        if by != said.by:
            recipe = asking(recipe, dict.fromkeys(["assigned", "adjust", "trim"]))
        return asking(recipe, {"values": values, "by": by})

    @property
    def asked(self) -> Compare:
        return self.recipe.compare

    def choose(self, label: str, **changes: Any) -> None:
        """It settles the suggested columns too, since the change is about them."""
        self.store.apply(asking(self.recipe, changes), label)

    def _by(self) -> str:
        if not (self.asked.by and self.asked.values):
            raise WorkbenchError("Choose two columns first: v for the value, b for the groups.")
        return self.asked.by

    def _options(self) -> list[Option]:
        """The columns that are not compared."""
        taken = (*self.asked.values, self._by())
        return column_options(self.table.kinds, [x for x in self.table.measured if x not in taken])

    @action("v", "choose the columns to compare", footer="values", owner="compare")
    def choose_values(self) -> None:
        values, by = self.asked.values, self.asked.by

        def accept(names: list[str]) -> None:
            if not names:
                raise WorkbenchError("Nothing matches what you typed.")
            self.choose(f"compare {listed(names)}", values=names, by=None if by in names else by)

        options = column_options(self.table.kinds, self.table.measured)
        marked = values if len(values) > 1 else ()
        dialog = ChooseMany("Compare", options, accept, marked, "Space marks several.")
        dialog.rows.select(next((k for k, x in enumerate(options) if x.value in values), 0))
        self.shell.open(dialog)

    @action("b", "choose the column that names the groups", footer="by", owner="compare")
    def choose_by(self) -> None:
        kinds, asked = self.table.kinds, self.asked
        names = sorted(
            self.table.measured, key=lambda n: kinds[n] not in ("categorical", "boolean")
        )

        def accept(name: str) -> None:
            values = [each for each in asked.values if each != name]
            self.choose(f"compare by `{name}`", values=values, by=name)

        options = column_options(kinds, names)
        self.shell.open(Choose("Between the groups of", options, accept, asked.by))

    @action("d", "say whether the groups were drawn by lot", footer="by lot?", owner="compare")
    def choose_assigned(self) -> None:
        self._ask_assigned(then_adjust=False)

    def _ask_assigned(self, then_adjust: bool) -> None:
        def accept(assigned: str | None) -> None:
            if assigned == "observed" or (assigned and then_adjust):
                self._ask_adjust(assigned)
            else:
                label = "say how the groups came about"
                self.choose(label, assigned=assigned, adjust=None, trim=None)

        title = f"Were the groups of {self._by()} drawn by lot?"
        self.shell.open(Choose(title, ASSIGNMENTS, accept, self.asked.assigned or "observed"))

    @action("o", "list the other settings of the comparison", footer="options", owner="compare")
    def list_options(self) -> None:
        asked = self.asked
        adjusted = ", ".join(asked.adjust) or ("all" if asked.assigned == "observed" else "")
        looks, trimmed = ("on" if each else "off" for each in (asked.sequential, asked.trim))
        settings = [
            (self.choose_adjust, "Adjust for", adjusted, "What came before the groups. Key: c"),
            (self.choose_within, "In segments of", asked.within, "For whom is it larger? Key: i"),
            (self.choose_where, "Only rows where", asked.where, "Besides Rows' filter. Key: f"),
            (self.choose_matters, "What matters", ", ".join(asked.matters), "Your bar. Key: m"),
            (self.choose_reference, "Reference group", asked.reference, "The control. Key: r"),
            (self.choose_split, "Planned split", asked.split, "Of an experiment's arms. Key: s"),
            (self.switch_sequential, "Valid at every look", looks, "To stop at any time. Key: e"),
            (self.switch_trim, "Only comparable rows", trimmed, "Where groups overlap. Key: t"),
        ]
        options = [Option(act, label, now or "", hint) for act, label, now, hint in settings]
        self.shell.open(Choose("Options", options, lambda act: act()))

    @action("c", "choose the columns to adjust for", owner="compare")
    def choose_adjust(self) -> None:
        if self.asked.assigned:
            self._ask_adjust(self.asked.assigned)
        else:
            self._ask_assigned(then_adjust=True)

    def _ask_adjust(self, assigned: str) -> None:
        goal, by, observed = self.recipe.goal, self._by(), assigned == "observed"
        taken = [goal.group, goal.weight]
        others = other_columns(self.recipe, self.table, self.asked.values, by, taken)

        def accept(marked: list[str | None]) -> None:
            names = [] if None in marked else marked
            if observed and not names:
                raise WorkbenchError("Mark the columns that came before the groups did.")
            if observed and set(names) == set(others):  # the default
                names = []
            self.choose("adjust the comparison", assigned=assigned, adjust=names)

        note = f"Only what was fixed before `{by}` was, and so cannot follow from it. Space marks."
        marked = self.asked.adjust or (others if observed else ())
        options = self._options() if observed else [NONE, *self._options()]
        self.shell.open(ChooseMany("Adjust for", options, accept, marked, note))

    @action("i", "compare in each segment of a column", owner="compare")
    def choose_within(self) -> None:
        def accept(name: str | None) -> None:
            self.choose("choose the segments", within=name)

        options = [NONE, *self._options()]
        self.shell.open(Choose("In segments of", options, accept, self.asked.within))

    @action("f", "compare only the rows that meet a condition", owner="compare")
    def choose_where(self) -> None:
        frame = self.table.frame

        def accept(where: str) -> None:
            row_order(frame.head(1), Query(where))
            self.choose("filter the comparison", where=where or None)

        note = "Such as Age >= 18 and City != 'Oslo'. Leave it empty for all rows."
        columns = [
            ColumnNote(name=name, kind=each.kind, levels=list(each.levels[:COMPLETED_LEVELS]))
            for name, each in self.table.formats.items()
        ]
        complete = partial(complete_expression, columns=columns)
        self.shell.open(Ask("Compare rows where", accept, self.asked.where or "", note, complete))

    @action("m", "give the smallest difference that matters", footer="matters", owner="compare")
    def choose_matters(self) -> None:
        found = self.comparison
        own = [x for x in self.asked.matters if x.rpartition("=")[0] == found.value]
        others = [each for each in self.asked.matters if each not in own]

        def accept(typed: str) -> None:
            if typed:
                read_threshold(typed, found.value, found.scale, found.reference)
            matters = [*others, f"{found.value}={typed}"] if typed else others
            self.choose("say what matters", matters=matters)

        unit = "Points, such as 1%" if found.scale == "rate" else "Such as 5, or 2% of the mean"
        note = f"For `{found.value}`. {unit}. Leave it empty for none."
        given = own[-1].rpartition("=")[2] if own else ""
        self.shell.open(Ask("Smallest difference that matters", accept, given, note))

    def _groups(self) -> list[str]:
        by = self._by()
        return group_names((self.table if by in self.table.formats else self.store.table).frame[by])

    @action("r", "choose the reference group", owner="compare")
    def choose_reference(self) -> None:
        def accept(name: str) -> None:
            self.choose("choose the reference", reference=name)

        self.shell.open(Choose("Reference group", self._groups(), accept, self.asked.reference))

    @action("s", "give the planned split between the groups", owner="compare")
    def choose_split(self) -> None:
        by, arms = self._by(), self._groups()

        def accept(typed: str) -> None:
            if typed:
                read_split(typed, by, arms)
            self.choose("give the planned split", split=typed or None)

        example = "2" + ":1" * (len(arms) - 1)
        note = f"The shares of {listed(arms)}, such as {example}. Leave it empty for even ones."
        self.shell.open(Ask("Planned split", accept, self.asked.split or "", note))

    @action("e", "make the intervals hold at every look (sequential), or at one", owner="compare")
    def switch_sequential(self) -> None:
        self.choose("change the looks allowed", sequential=not self.asked.sequential)

    @action("t", "keep only the rows that can be compared (trim), or all", owner="compare")
    def switch_trim(self) -> None:
        if self.asked.assigned != "observed" and not self.asked.trim:
            raise WorkbenchError("That is for groups that were observed. Press d to say so.")
        self.choose("change the rows compared", trim=not self.asked.trim)
