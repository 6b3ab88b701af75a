"""The Deploy stage: saving a model, predicting, serving and monitoring."""
