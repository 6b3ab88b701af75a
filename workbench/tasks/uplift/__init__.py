"""Whom to treat: models of each row's effect, and the policy that they give."""
