from workbench.estimators.clustering.names import segment_names

__all__ = ["segment_names"]
