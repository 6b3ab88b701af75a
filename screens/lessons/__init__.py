"""The lessons: a guide under the real screens, in a scratch project."""

from screens.lessons.guide import Guide, prepare

__all__ = ["Guide", "prepare"]
