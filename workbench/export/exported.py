"""What every export answers with."""

from workbench.base.values import Result


class Exported(Result):
    is_record = True

    stamp: str  # of the model
    out: str
    summary: str
