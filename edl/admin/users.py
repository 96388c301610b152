"""The Users window. An administrator manages only users who have nothing that the administrator lacks."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin as StockUserAdmin
from django.contrib.auth.models import Group, Permission, User
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from unfold.forms import AdminPasswordChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminSelectWidget

from edl.access import clients_of, visible
from edl.admin.base import ConfinedAdmin, ConfinedInline
from edl.admin.display import link
from edl.admin.navigation import Menu, Section
from edl.errors import Refused
from edl.models import Membership
from edl.roles import ROLES, VIEWER

admin.site.unregister([User, Group])


def _holds(actor: Any, permissions: QuerySet[Permission]) -> bool:
    names = permissions.values_list("content_type__app_label", "codename")
    return actor.has_perms([f"{app}.{codename}" for app, codename in names])


def may_manage(actor: Any, user: User) -> bool:
    """Whoever can set a user's password has that user's rights."""
    if actor.is_superuser or user.is_superuser:
        return actor.is_superuser
    memberships = Membership.objects.filter(user=user)
    granted = Q(group__in=user.groups.all()) | Q(pk__in=user.user_permissions.all())
    within_reach = visible(memberships, actor).count() == memberships.count()
    return within_reach and _holds(actor, Permission.objects.filter(granted))


class MembershipInline(ConfinedInline):
    model = Membership
    fields = ("client", "organization")

    def get_extra(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> int:
        return 0 if obj else 1

    def get_formset(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        class Form(forms.ModelForm):
            def has_changed(self) -> bool:
                # Django would drop a new row that holds only the preselected client.
                return super().has_changed() or bool(self.instance.pk is None and self["client"].data)

            def clean(self) -> None:
                client: Any = self.cleaned_data.get("client")
                whole = client and self.cleaned_data.get("organization", "refused") is None
                if whole and not clients_of(request.user).contains(client):
                    self.add_error("organization", "Only a member of the whole client may leave this empty.")

        return super().get_formset(request, obj, form=Form, **kwargs)


class UserForm(forms.ModelForm):
    role = forms.ChoiceField(
        choices=[(role, role) for role in ROLES],
        initial=VIEWER,
        widget=UnfoldAdminSelectWidget,
        help_text="A viewer sees. An operator also submits and steers. An administrator also configures.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk and (role := _role_of(self.instance)):
            self.initial["role"] = role


class NewUserForm(UserForm, UserCreationForm):
    pass


def _role_of(user: User) -> str:
    held = {group.name for group in user.groups.all()}
    return next((role for role in reversed(ROLES) if role in held), "")


@admin.register(User)
class UserAdmin(ConfinedAdmin, StockUserAdmin):
    menu = Menu(Section.ACCESS, "group", 30)
    list_display = ("username", "first_name", "last_name", "role", "is_active", "last_login")
    list_filter = ("is_active",)
    filter_horizontal = ()
    readonly_fields = ("last_login", "new_password")
    inlines = (MembershipInline,)
    form, add_form, change_password_form = UserForm, NewUserForm, AdminPasswordChangeForm
    add_form_template = None
    help_texts = {
        "first_name": "Shown in the list of users.",
        "last_name": "Shown in the list of users.",
        "email": "Where colleagues reach the user.",
        "is_active": "Turn this off to lock the user out. What they did stays in the history.",
        "is_superuser": "Sees and changes everything, in every client.",
        "last_login": "When the user last signed in.",
        "new_password": "Only a digest of it is stored.",
    }

    @admin.display(description="Role")
    def role(self, user: User) -> str:
        return "Superuser" if user.is_superuser else _role_of(user) or "-"

    @admin.display(description="Password")
    def new_password(self, user: User) -> str:
        return link(f"{self.url('changelist')}{user.pk}/password/", "Set a new password")

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).prefetch_related("groups")

    def get_fieldsets(self, request: Any, obj: Any = None) -> Any:
        if obj is None:
            account = ["username", "password1", "password2", "role"]
        else:
            password = ["new_password"] if self.has_change_permission(request, obj) else []
            account = ["username", *password, "role", "is_active", "last_login"]
        rights = ["is_superuser"] if request.user.is_superuser else []
        return [
            (None, {"fields": account + rights}),
            ("Person", {"fields": ["first_name", "last_name", "email"]}),
        ]

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return super().has_change_permission(request, obj) and (obj is None or may_manage(request.user, obj))

    def has_delete_permission(self, request: Any, obj: User | None = None) -> bool:
        """Deleting a user deletes their entries in every history."""
        return request.user.is_superuser and obj != request.user

    def save_model(self, request: Any, obj: User, form: Any, change: bool) -> None:
        if obj == request.user and not (obj.is_active and obj.is_superuser == request.user.is_superuser):
            raise Refused("You cannot lock yourself out. Ask another administrator.")
        role = Group.objects.get(name=form.cleaned_data["role"])
        if not _holds(request.user, role.permissions.all()):
            raise Refused("You cannot give a role with more rights than your own.")
        obj.is_staff = True
        super().save_model(request, obj, form, change)
        obj.groups.set([role, *obj.groups.exclude(name__in=ROLES)])

    def save_formset(self, request: Any, form: Any, formset: Any, change: bool) -> None:
        super().save_formset(request, form, formset, change)
        if not request.user.is_superuser and not Membership.objects.filter(user=form.instance).exists():
            raise Refused("A user needs a membership. To lock a user out, turn Active off.")

    def response_add(self, request: HttpRequest, obj: User, post_url_continue: Any = None) -> Any:
        # The stock window needs a second step, and so always stays on the form.
        return admin.ModelAdmin.response_add(self, request, obj, post_url_continue)
