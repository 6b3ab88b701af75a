"""A country's holidays and the user's own events, for a forecast."""

from functools import partial

from textual.widget import Widget

from screens.background import Waiting
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, Option
from screens.forecast.goal import panel_in
from screens.settings import SettingsView
from screens.style import QUIET, failed, styled
from screens.widgets.form import Field
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.base.event_dates import HOW
from workbench.tasks.forecast.holidays import countries, regions

DATES = f"With commas between: {HOW}."


class HolidaysView(SettingsView):
    TITLE = "Holidays"
    COVERS = ("public holidays, country, region", "events, sales, Easter")
    HELP = """Public holidays, and events of your own such as a sale or a fair, are known ahead.
    What each does to each series, on the day and on the three days before and after, is learnt from
    its earlier occurrences and put into the forecast.

    So give an event its past dates as well as those to come. Backspace removes one."""

    def build(self) -> list[Widget]:
        self.verdict = Prose(classes="ruled bottom")
        return [*super().build(), self.verdict]

    def show(self) -> None:
        super().show()
        try:
            panel = panel_in(self)
        except Waiting:
            self.verdict.show(styled("Counting…", QUIET))
        except WorkbenchError as error:
            self.verdict.show(failed(str(error)))
        else:
            self.verdict.show(*(panel.holidays.notes(panel.periods) if panel.holidays else ()))

    def fields(self) -> list[Field]:
        asked = self.store.recipe.forecast
        fields = [self._country()]
        if len(asked.holidays) == 1:
            fields += self._region(asked.holidays[0].upper())
        new = partial(Ask, "Event", self._add, note="Its name, such as summer sale.")
        hint = "A sale, a fair, school holidays: any days of your own that move the series."
        return [*fields, *map(self._event, asked.events), Field("New event…", "", new, hint)]

    def _place(self, code: str | None) -> None:
        self.put("Holidays", "forecast.holidays", code)

    def _country(self) -> Field:
        codes = [code.upper().partition("-")[0] for code in self.store.recipe.forecast.holidays]
        options = [Option(None, "none"), *(Option(c, name, c) for c, name in countries().items())]
        edit = partial(Choose, "Country", options, self._place, next(iter(codes), None))
        names = ", ".join(countries().get(code, code) for code in codes)
        hint = "Whose public holidays the series follow. Typing narrows the list."
        return Field(
            "Country", names, edit, hint, "" if codes else "none", partial(self._place, None)
        )

    def _region(self, code: str) -> list[Field]:
        country = code.partition("-")[0]
        if country not in countries() or not (known := regions(country)):
            return []
        options = [Option(country, "the whole country")]
        options += [Option(each, name or each, each) for each, name in known.items()]
        edit = partial(Choose, "Region", options, self._place, code)
        shown, aside = ("", options[0].label) if code == country else (known.get(code) or code, "")
        hint = "A state or a province may have holidays of its own."
        return [Field("Region", shown, edit, hint, aside, partial(self._place, country))]

    def _event(self, name: str) -> Field:
        dates, put = ", ".join(self.store.recipe.forecast.events[name]), partial(self._dates, name)
        return Field(
            name, dates, partial(Ask, name, put, dates, DATES), DATES, "", partial(put, "")
        )

    def _add(self, name: str) -> None:
        if not name:
            raise WorkbenchError("An event needs a name.")
        dates = ", ".join(self.store.recipe.forecast.events.get(name, ()))
        self.shell.open(Ask(name, partial(self._dates, name), dates, DATES))

    def _dates(self, name: str, typed: str) -> None:
        dates = [each.strip() for each in typed.split(",") if each.strip()]
        events = {**self.store.recipe.forecast.events, name: dates}
        changes = {"forecast.events": {n: list(each) for n, each in events.items() if each}}
        self.store.edit(changes, f"{'set' if dates else 'remove'} the event {name}")
