"""A saved model, written for use elsewhere: a folder, a graph, a script, a report."""
