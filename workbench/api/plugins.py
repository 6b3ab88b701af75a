"""The names that a plug-in builds on. docs/plugins.md describes them."""

__all__ = [
    *("COUNT", "NOT_NEGATIVE", "POSITIVE", "SHARE", "ModelSpec", "Range", "Task"),
    *("ColumnStep", "StatelessTransformer", "Step", "StepTransformer"),
    *("Check", "Finding"),
]
