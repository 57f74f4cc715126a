"""The root URL configuration."""

from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView

from webapp import views

handler404 = views.handle_not_found

urlpatterns = [
    path("", include("annotation.urls")),
    path("", include("corpus.urls")),
    path("", include("crowd.urls")),
    path("", include("dialogues.urls")),
    path("", include("inference.urls")),
    path("", include("notifications.urls")),
    path("", include("reports.urls")),
    path("", include("core.accounts.urls")),
    path("healthz", views.check_health),
    path("team/", views.manage_team, name="team"),
    path("api/v1/schema/", SpectacularJSONAPIView.as_view()),
]
