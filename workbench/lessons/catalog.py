"""Lessons."""

from typing import Any

LESSONS: dict[str, Any] = {}
