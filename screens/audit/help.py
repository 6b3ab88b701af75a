"""What `?` says in an audit, for the shared views whose own help speaks of folds."""

from screens.evaluate.scores import ScoresView
from screens.evaluate.side_by_side import SideBySideView
from screens.evaluate.single_rows import WorstView
from screens.evaluate.summary import SummaryView
from screens.view import View

HELP: dict[type[View], str] = {
    SummaryView: """How good the file's predictions are, against what, and where they are weakest.
    The report opens on the same sentences.

    They hold only if the model never saw these rows, which the training file can show: name it in
    Goal. Brackets hold the 95% interval. "Clearly" means that the interval of the difference, row
    by row, rules out a tie.""",
    ScoresView: """The scores of the file's own predictions. They are unbiased only if the model
    never saw these rows, which the training file can show: name it in Goal.

    The true score lies in the 95% interval, most likely. It allows for the group and time columns,
    if you have set them. The goal is met or missed only when the whole interval is on one side of
    it. The baseline gives every row the same answer.

    Labels have no AUC or log loss, and a raw score has only AUC and average precision until you
    keep a cutoff in Threshold.""",
    WorstView: """The rows with the largest errors. Row 1 is the first row of data. P(actual) is
    the probability that the model gave to the actual class. For a raw score, Misranked is the share
    of the other class on the row's wrong side. Of labels, the first wrong ones are listed.

    Read a few: they are often typing mistakes or wrong labels. With the training file, an x marks a
    row beyond its range.""",
    SideBySideView: SideBySideView.HELP.replace("same folds", "same rows"),
}
