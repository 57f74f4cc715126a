"""The administrator's page of destinations."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from core.forms import get_post_data, report_errors_in_form
from core.names import find_by_name
from core.views import report_errors_as_messages
from notifications import destinations
from notifications.forms import DestinationForm


@never_cache
def manage_destinations(request: HttpRequest) -> HttpResponse:
    """For administrators. Others get a 403. A row's button has the destination's name as value."""
    rows = destinations.get_destinations(request.user)
    if name := request.POST.get("test") or request.POST.get("remove"):
        with report_errors_as_messages(request):
            destination = find_by_name("destination", rows, name)
            if "test" in request.POST:
                destinations.send_test_message(destination, request.user)
                messages.success(request, f"Sent a test message to {name}.")
            else:
                destinations.remove_destination(destination, request.user)
                messages.success(request, f"Removed {name}.")
        return redirect("notifications")
    form = DestinationForm(get_post_data(request))
    if form.is_valid():
        with report_errors_in_form(form):
            destination = destinations.add_destination(form.get_request(), request.user)
            messages.success(request, f"Added {destination.name}. Send a test to check it.")
            return redirect("notifications")
    context = {"destinations": rows, "form": form, "stall_hours": settings.SEGUE_STALL_HOURS}
    return render(request, "notifications/destinations.html", context)
