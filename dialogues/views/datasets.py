"""The pages that list, browse and delete datasets."""

import json

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from core.views import paginate, render_page, report_errors_as_messages
from dialogues import deletion
from dialogues.datasets import annotate_counts, get_systems, prefetch_responses, search_items
from dialogues.models import Item
from dialogues.permissions import get_dataset_or_404, get_datasets
from dialogues.provenance import get_visible_provenance

ITEMS_PER_PAGE = 20


def list_datasets(request: HttpRequest) -> HttpResponse:
    datasets = annotate_counts(get_datasets(request.user)).order_by("-pk")
    return render(request, "dialogues/dataset_list.html", {"page": paginate(request, datasets)})


def show_dataset(request: HttpRequest, name: str) -> HttpResponse:
    dataset, search = get_dataset_or_404(request.user, name), request.GET.get("search", "")
    systems = get_systems(dataset)
    for system in systems:
        provenance = get_visible_provenance(system, request.user)
        system.provenance_json = json.dumps(provenance, indent=2, ensure_ascii=False)
    item_ids = search_items(dataset, search).values_list("pk", flat=True)
    # A search reads every text, so it runs once, and not for both the count and the page.
    page = paginate(request, list(item_ids) if search else item_ids, ITEMS_PER_PAGE)
    page.object_list = prefetch_responses(Item.objects.filter(pk__in=list(page)).order_by("pk"))
    context = {"page": page, "systems": systems, "search": search}
    return render_page(request, "dialogues/dataset_detail.html", dataset, **context)


@require_POST
def delete_dataset(request: HttpRequest, name: str) -> HttpResponse:
    with report_errors_as_messages(request):
        deletion.delete_dataset(get_dataset_or_404(request.user, name), request.user)
        messages.success(request, f"Deleted {name}.")
        return redirect("datasets")
    return redirect("dataset-access", name)
