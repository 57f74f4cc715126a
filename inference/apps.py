"""App configuration."""

from django.apps import AppConfig


class InferenceConfig(AppConfig):
    name = "inference"

    def ready(self) -> None:
        from inference.chat import receivers as chat_receivers  # noqa: F401
        from inference.judges import models, receivers  # noqa: F401
