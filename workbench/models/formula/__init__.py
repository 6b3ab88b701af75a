"""Equations for a problem, written for people."""
