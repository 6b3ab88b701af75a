"""What the views of a clustering share."""

from screens.actions import action
from screens.dialogs.choose import Choose, Option
from screens.style import WARNING, styled
from screens.view import View
from workbench.base.text import score
from workbench.estimators.clustering.names import segment_names
from workbench.store import Store
from workbench.tasks.segments.describe import SEGMENTS, Segments


class ClusteringView(View):
    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return store.run is not None

    def found(self) -> Segments:
        """The segments of the chosen method. May raise `Waiting`."""
        run = self.run
        fresh = self.store.is_fresh(run)
        self.aside = "" if fresh else styled("stale: race again in 4", WARNING)
        return self.need(SEGMENTS, run=run.id, model=run.chosen(self.store.recipe))

    def names(self, found: Segments) -> list[str]:
        return segment_names(self.store.recipe, found.numbers)

    @action("m", "use another method's segments", footer="method")
    def choose_method(self) -> None:
        run = self.run
        current = run.chosen(self.store.recipe)

        def use(model: str) -> None:
            if model != current:
                self.resegment({"models.use": model}, f"use {model}")

        options = [Option(e.model, e.model, score(e.score), e.note) for e in run.done]
        self.shell.open(Choose("Method, by silhouette", options, use, current))

    def resegment(self, changes: dict[str, object], label: str) -> None:
        """Make an edit that gives other segments, which the old names would mislabel."""
        named = bool(self.store.recipe.clustering.names)
        self.store.edit(changes | {"clustering.names": None}, label)
        if named:
            self.shell.say("These are other segments, so their names were cleared. u undoes it.")
