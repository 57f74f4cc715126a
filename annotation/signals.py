"""Signals for the packages above `annotation`, which it must not import."""

from django.dispatch import Signal

state_changed = Signal()  # sent with `study`, after it is opened, paused or closed
# Sent with `participants` and `studies`, before anything is deleted. A receiver returns other
# participants who are the same person, or raises `UserError` to abort.
erasing = Signal()
# Sent with `participant`, before a withdrawal. A receiver returns the study's other participants
# that a crowd platform has verified to be the same person.
withdrawing = Signal()
# Sent with `study`, under its lock. A receiver raises `UserError` to abort.
deleting_study = Signal()
# Sent with `study`. A receiver returns why its tasks must not change, as a predicate, or None.
redesigning = Signal()
# Sent after a chat message is committed. See `annotation.chat.replies`.
reply_requested = Signal()
