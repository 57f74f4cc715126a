"""Pages for accepting an invitation and managing one's own account."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from core.accounts import invitations
from core.accounts.forms import TokenForm, simplify_help_text
from core.accounts.tokens import create_api_token
from core.forms import get_post_data, report_errors_in_form
from core.views import make_error_response


def handle_lockout(request: HttpRequest, *_: Any) -> HttpResponse:
    message = "There were too many wrong passwords. Please try again in 15 minutes."
    return make_error_response(request, message, 429)


@login_not_required
@never_cache
def accept_invitation(request: HttpRequest, code: str) -> HttpResponse:
    """Open to anyone with the link. A used or expired `code` is a 404."""
    try:
        invitation = invitations.get_invitation_or_404(code)
    except Http404:
        return render(request, "core/accounts/invitation_missing.html", status=404)
    user, data = invitation.user, get_post_data(request)
    form: Any = SetPasswordForm(user, data) if user else UserCreationForm(data)
    if simplify_help_text(form).is_valid():
        with report_errors_in_form(form):
            invitations.accept_invitation(invitation, user := form.save(commit=False))
            login(request, user, "django.contrib.auth.backends.ModelBackend")
            return redirect("home")
    context = {"form": form, "invitation": invitation}
    return render(request, "core/accounts/accept_invitation.html", context)


@never_cache
def edit_account(request: HttpRequest) -> HttpResponse:
    user: Any = request.user
    action, tokens, new_token = request.POST.get("action"), user.api_tokens.order_by("pk"), None
    password_form = PasswordChangeForm(user, request.POST if action == "password" else None)
    password_form.fields["old_password"].widget.attrs.pop("autofocus")
    token_form = TokenForm(request.POST if action == "token" else None)
    if simplify_help_text(password_form).is_valid():
        update_session_auth_hash(request, password_form.save())
        messages.success(request, "Your password has been changed.")
        return redirect("account")
    if token_form.is_valid():
        new_token = create_api_token(user, token_form.cleaned_data["name"])
        token_form = TokenForm()
    if revoked_id := request.POST.get("revoke"):
        tokens.filter(pk__in=[token.pk for token in tokens if str(token.pk) == revoked_id]).delete()
        return redirect("account")
    context = {"password_form": password_form, "token_form": token_form, "new_token": new_token}
    return render(request, "core/accounts/account.html", context | {"tokens": tokens})
