"""The pages and REST routes for generation, bots, training and trained models."""

from django.urls import include, path
from rest_framework.routers import SimpleRouter

from inference.api import FailedItemViewSet, GenerateView, TrainedModelViewSet, TrainView
from inference.chat.api import BotsView, TrialView
from inference.chat.views import show_bots, show_trial
from inference.generation.views import show_generation_job, show_generation_page
from inference.training.views import show_training_page

router = SimpleRouter()
router.register("models", TrainedModelViewSet, "api-models")

urlpatterns = [
    path("api/v1/", include(router.urls)),
    path("api/v1/datasets/<str:name>/train/", TrainView.as_view()),
    path("api/v1/datasets/<str:name>/generate/", GenerateView.as_view()),
    path("api/v1/datasets/<str:name>/failures/", FailedItemViewSet.as_view({"get": "list"})),
    path("api/v1/datasets/<str:name>/bots/", BotsView.as_view()),
    path("api/v1/datasets/<str:name>/bots/<path:bot>/messages/", TrialView.as_view()),
    path("datasets/<name>/bots/", show_bots, name="bots"),
    path("datasets/<name>/bots/<path:bot>/", show_trial, name="bot"),
    path("datasets/<name>/generate/", show_generation_page, name="generate"),
    path("datasets/<name>/generate/<int:id>/", show_generation_job, name="generation"),
    path("datasets/<name>/train/", show_training_page, name="train"),
]
