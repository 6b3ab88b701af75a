"""Steps, preparations and models, as scikit-learn estimators."""
