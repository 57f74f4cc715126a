"""URL patterns."""

from django.urls import include, path
from rest_framework.routers import SimpleRouter

from notifications import api, views

router = SimpleRouter()
router.register("destinations", api.DestinationViewSet, "api-destinations")

urlpatterns = [
    path("api/v1/", include(router.urls)),
    path("notifications/", views.manage_destinations, name="notifications"),
]
