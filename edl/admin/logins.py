"""The login form. Tries are counted in the database, so the limits hold across processes and machines."""

from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac
from unfold.forms import AuthenticationForm

from edl.models import LoginAttempt

MINUTES = 15
#: A stranger at one address is stopped long before they could lock the user out everywhere.
FOR_NAME_AT_ADDRESS, FOR_NAME, FOR_ADDRESS = 5, 50, 100


class LoginForm(AuthenticationForm):
    def clean(self) -> Any:
        if not self.cleaned_data.get("username") or not self.cleaned_data.get("password"):
            return self.cleaned_data
        name = salted_hmac("login", self.cleaned_data["username"].casefold(), algorithm="sha256").hexdigest()
        address, now, tries = _address(self.request), timezone.now(), LoginAttempt.objects
        tries.filter(at__lt=now - timedelta(minutes=MINUTES)).delete()
        # Stored before the password is checked, so that tries made at the same moment count each other.
        this = tries.create(name=name, address=address, at=now)
        own = tries.filter(name=name, address=address)
        if (
            own.count() > FOR_NAME_AT_ADDRESS
            or tries.filter(name=name).count() > FOR_NAME
            or tries.filter(address=address).count() > FOR_ADDRESS
        ):
            this.delete()
            raise forms.ValidationError(f"Too many logins have failed. Try again in {MINUTES} minutes.")
        cleaned = super().clean()
        own.delete()
        return cleaned


def _address(request: HttpRequest) -> str:
    """Behind a trusted proxy, the address that the proxy itself added."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.SECURE_PROXY_SSL_HEADER else ""
    return (forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", ""))[:64]
