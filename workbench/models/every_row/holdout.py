from workbench.models.every_row_holdout import whole_holdout

__all__ = ["whole_holdout"]
