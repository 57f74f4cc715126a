"""The use cases that manage destinations. No error quotes its input, which may be a secret URL."""

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field, SecretStr

from core.actors import Actor
from core.exceptions import ConflictError, UserError
from core.names import check_name
from core.validation import StrictModel
from notifications import delivery, transport
from notifications.models import Credential, Destination


class NewDestination(StrictModel):
    name: str
    url: SecretStr = Field(description="An Apprise URL. It is never returned.")
    account: str = Field(default="", description="Send only the events that this account can see.")
    all: bool = Field(default=False, description="Send every event, instead of naming an account.")


def get_destinations(actor: Actor) -> QuerySet[Destination]:
    if not actor.is_superuser:
        raise PermissionDenied("Only an administrator can manage notifications.")
    return Destination.objects.select_related("user", "credential").order_by("name")


def add_destination(request: NewDestination, actor: Actor) -> Destination:
    """Add a destination, or replace one of the same name that a restore left without its URL."""
    destinations = get_destinations(actor)
    try:
        check_name("destination", request.name)
    except UserError:
        raise UserError("name must be up to 100 letters, digits, spaces and . _ + -") from None
    user, url = find_account(request), request.url.get_secret_value().strip()
    service = str(transport.load_plugin(url).service_name)
    past_keys = delivery.list_past_keys()
    try:
        with transaction.atomic():
            destinations.filter(name=request.name, credential=None).delete()
            destination = Destination.objects.create(name=request.name, service=service, user=user)
            Credential.objects.create(destination=destination, url=url)
            delivery.record_keys(destination, past_keys)
    except IntegrityError:
        raise ConflictError("A destination has that name. Remove it, or choose another.") from None
    return destination


def find_account(request: NewDestination) -> User | None:
    if bool(request.account) == request.all:
        raise UserError("Give either account, for the events that it can see, or all.")
    if request.all:
        return None
    accounts = User.objects.filter(is_active=True, username=request.account)
    if not (request.account.isprintable() and (user := accounts.first())):
        raise UserError("account is not the username of an active account.")
    return user


def send_test_message(destination: Destination, actor: Actor) -> None:
    """Send now, and raise `DeliveryError` on failure. Success ends the destination's backoff."""
    row = get_destinations(actor).filter(pk=destination.pk)
    if not hasattr(destination, "credential"):
        raise ConflictError("Backups hold no URLs. Add the destination again, under the same name.")
    body = f"This destination works.\n{settings.SEGUE_PUBLIC_URL}/"
    delivery.send_message(destination, "Test from Segue", body)
    # An earlier `next_check_at` may be a lease that is held.
    resume_at = timezone.now() + delivery.LEASE_DURATION
    row.filter(next_check_at__gt=resume_at).update(next_check_at=timezone.now())


def remove_destination(destination: Destination, actor: Actor) -> None:
    get_destinations(actor).filter(pk=destination.pk).delete()
