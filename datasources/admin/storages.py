"""The Storage window."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponseRedirect

from datasources.models import Storage
from datasources.storages import UnconfirmedHostKey, storage_types
from edl.admin import Menu, OptionSet, OptionsMixin, OwnedAdmin, Section, StyledForm, button, page
from edl.errors import Refused


class HostKeyForm(StyledForm):
    fingerprint = forms.CharField(widget=forms.TextInput({"readonly": True}))


@admin.register(Storage)
class StorageAdmin(OptionsMixin, OwnedAdmin):
    menu = Menu(Section.SETUP, "cloud", 40)
    list_display = ("key", "name", "kind", "organization")
    option_sets = (OptionSet("options", "type", storage_types),)
    fieldsets = (
        (None, {"fields": ("organization", "key", "name", "type")}),
        ("Connection", {"fields": ("options",)}),
    )

    @admin.display(description="Type", ordering="type")
    def kind(self, storage: Storage) -> str:
        return dict(storage_types.choices()).get(storage.type, storage.type)

    @button("Test connection", permission="change", in_list=False)
    def test(self, request: HttpRequest, storage: Storage) -> Any:
        try:
            return storage.test()
        except UnconfirmedHostKey:
            return HttpResponseRedirect(self.url("host_key", storage.pk))

    @page(permission="change", when=lambda storage: storage.type == "sftp")
    def host_key(self, request: HttpRequest, storage: Storage) -> Any:
        try:
            return storage.test()
        except UnconfirmedHostKey as error:
            shown = error
        if request.method == "POST":
            if request.POST.get("fingerprint") != shown.fingerprint:
                raise Refused("The server now shows another key than the one you confirmed. Test again.")
            # Another key may be another server, to which only a superuser may send the stored secrets.
            _pin(storage, shown.fingerprint, trusted=not shown.changed or request.user.is_superuser)
            self.log_change(request, storage, f"Confirmed the host key {shown.fingerprint}")
            return f"The host key is pinned. {storage.test()}"
        return self.render(
            request,
            "edl/form.html",
            storage,
            title="The host key has changed" if shown.changed else "Confirm the host key",
            introduction=f"{shown.problem} No credential has been sent. Trust this key only if the server's"
            " operator gives you the same fingerprint.",
            form=HostKeyForm(initial={"fingerprint": shown.fingerprint}),
            submit_label="Trust this key",
            danger=shown.changed,
        )


def _pin(storage: Storage, fingerprint: str, *, trusted: bool) -> None:
    form = storage_types[storage.type].Options
    given = form.dump(storage.options) | {"host_key": fingerprint}
    storage.options = form.check(given, storage.options, trusted=trusted)
    storage.save(update_fields=["options"])
