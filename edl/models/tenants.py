"""Who owns what: clients, their organizations, and the users who belong to them."""

from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models

from edl.errors import NotFound
from edl.models.keys import key_field

DEFAULT = "default"


class Client(models.Model):
    key = key_field("Names the client in commands, YAML and URLs.", unique=True)
    name = models.CharField(max_length=200, blank=True, help_text="The business, as people call it.")

    class Meta:
        ordering = ["key"]

    def __str__(self) -> str:
        return self.name or self.key


class OrganizationManager(models.Manager["Organization"]):
    def named(self, client: str | None = None, key: str | None = None) -> "Organization":
        """Find an organization by its keys. The default one is made on first use."""
        client, key = client or DEFAULT, key or DEFAULT
        if found := self.select_related("client").filter(client__key=client, key=key).first():
            return found
        if client == key == DEFAULT:
            owner, _ = Client.objects.get_or_create(key=DEFAULT, defaults={"name": "Default"})
            return self.get_or_create(client=owner, key=DEFAULT, defaults={"name": "Default"})[0]
        raise NotFound(f'There is no organization "{key}" in a client "{client}".')


class Organization(models.Model):
    client = models.ForeignKey(
        Client, models.PROTECT, related_name="organizations", help_text="The business that it is part of."
    )
    key = key_field("Names the organization within its client.")
    name = models.CharField(max_length=200, blank=True, help_text="The shop, brand or department.")

    objects = OrganizationManager()

    class Meta:
        ordering = ["client_id", "key"]
        constraints = [models.UniqueConstraint(fields=["client", "key"], name="organization_key_unique")]

    def __str__(self) -> str:
        return self.name or self.key


class Membership(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    client = models.ForeignKey(Client, models.CASCADE, help_text="The client whose data the user may see.")
    organization = models.ForeignKey(
        Organization, models.CASCADE, null=True, blank=True, help_text="Leave empty for the whole client."
    )

    administrators_only = True

    def __str__(self) -> str:
        return f"{self.client}: {self.organization or 'all organizations'}"

    def clean(self) -> None:
        if self.organization and self.organization.client_id != self.client_id:
            raise ValidationError({"organization": "This organization belongs to another client."})


class Owned(models.Model):
    """Something that one organization owns, with a key that is unique in its client."""

    client = models.ForeignKey(Client, models.PROTECT, editable=False, related_name="+")
    organization = models.ForeignKey(
        Organization, models.PROTECT, related_name="+", help_text="Only its members see this."
    )
    key = key_field("Names it in commands, YAML and URLs.")
    name = models.CharField(max_length=200, blank=True, help_text="Shown in place of the search key.")

    class Meta:
        abstract = True
        ordering = ["key"]
        constraints = [
            models.UniqueConstraint(fields=["client", "key"], name="%(app_label)s_%(class)s_key_unique")
        ]

    def __str__(self) -> str:
        return self.name or self.key

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.client_id = self.organization.client_id
        super().save(*args, **kwargs)

    def clean(self) -> None:
        if self.organization_id is None:
            return
        self.client_id = self.organization.client_id
        if type(self)._default_manager.filter(client=self.client_id, key=self.key).exclude(pk=self.pk):
            raise ValidationError({"key": "This key is already in use in the client."})
