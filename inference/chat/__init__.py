"""Bots, and the worker that produces their replies in live chats."""
