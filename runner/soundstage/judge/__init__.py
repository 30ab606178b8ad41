"""Rubrics and voting."""
