"""The window in which API keys are made and revoked."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from edl.access import clients_of
from edl.admin.actions import button
from edl.admin.base import ConfinedAdmin
from edl.admin.display import badge
from edl.admin.navigation import Menu, Section
from edl.admin.widgets import style
from edl.models.api_keys import ApiKey, Scope
from edl.options import NamesField

_LIMITS = ("processes", "datasets", "sources")


class ApiKeyForm(forms.ModelForm):
    scopes = forms.MultipleChoiceField(
        choices=Scope.choices,
        help_text="What the key may do.",
        initial=[Scope.READ, Scope.SUBMIT],
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
    )


@admin.register(ApiKey)
class ApiKeyAdmin(ConfinedAdmin):
    menu = Menu(Section.ACCESS, "key", 60)
    form = ApiKeyForm
    fields = ("name", "client", "organization", "scopes", *_LIMITS, "expires_at")
    list_display = ("name", "start", "client", "organization", "standing", "expires_at", "last_used_at")
    list_select_related = ("client", "organization")
    search_fields = ("name", "start")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name not in _LIMITS:
            return super().formfield_for_dbfield(db_field, request, **kwargs)
        style(names := NamesField(required=False, help_text=db_field.help_text))
        return names

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        """Whoever holds a token must not come to reach another tenant with it."""
        return ("client", "organization") if obj else ()

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        base: Any = super().get_form(request, obj, change, **kwargs)

        class Form(base):
            def clean(self) -> Any:
                cleaned = super().clean()
                whole = cleaned.get("client") and cleaned.get("organization", True) is None
                if whole and cleaned["client"] not in clients_of(request.user):
                    self.add_error("organization", "Only a member of the whole client may leave this empty.")
                return cleaned

        return Form

    def save_model(self, request: HttpRequest, obj: ApiKey, form: Any, change: bool) -> None:
        if change:
            # Saving every field could write over a revocation that has just happened.
            obj.save(update_fields=form.changed_data)
        else:
            request.issued_token = obj.issue()  # type: ignore[attr-defined]

    def response_add(self, request: HttpRequest, obj: ApiKey, post_url_continue: Any = None) -> HttpResponse:
        """In the answer itself: a message would leave the token in a cookie or the session."""
        body = format_html(
            "<p>Copy the key now. Only its hash is stored, so it cannot be shown again.</p>"
            '<p style="margin: 1rem 0"><code id="token" style="user-select: all">{}</code></p>'
            "<p>Send it in the header <code>Authorization: Token &lt;key&gt;</code>.</p>",
            request.issued_token,  # type: ignore[attr-defined]
        )
        return self.render(request, "edl/page.html", obj, title=f"The key for {obj}", body=body)

    @admin.display(description="state")
    def standing(self, key: ApiKey) -> str:
        return badge(key.state.capitalize(), "good" if key.state == "active" else "bad")

    @button(
        "Revoke",
        permission="change",
        when=lambda key: not key.revoked_at,
        confirm="Calls with this key will be refused from now on. This cannot be taken back.",
        danger=True,
    )
    def revoke(self, request: HttpRequest, key: ApiKey) -> str:
        key.revoke()
        return f"The key for {key} is revoked."
