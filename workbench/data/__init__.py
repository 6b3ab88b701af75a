"""The Data stage: profiles, plots and relationships of the columns."""
