"""A script that trains the saved model again, in pandas and scikit-learn."""
