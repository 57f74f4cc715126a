"""Receivers of signals from lower layers."""

from typing import Any

from django.dispatch import receiver

from annotation.signals import reply_requested
lazy from inference.chat.wakeup import wake_chat_worker


@receiver(reply_requested)
def forward_reply_request(**kwargs: Any) -> None:
    wake_chat_worker()
