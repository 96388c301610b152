"""Organizations, their members, and browsers that are signed in as them."""

from django.contrib.auth.models import Group, User
from django.test import Client as Browser

from edl.models import Client, Membership, Organization
from edl.roles import ADMINISTRATOR

PASSWORD = "a-long-password-7"


def make_organization(key, client=None):
    """An organization in a client with the same key, unless another is named."""
    owner, _ = Client.objects.get_or_create(key=client or key)
    return Organization.objects.get_or_create(client=owner, key=key)[0]


def make_member(organization=None, role=ADMINISTRATOR, *, whole_client=False, name=None):
    organization = organization or Organization.objects.named()
    user = User.objects.create_user(name or f"user{User.objects.count()}", password=PASSWORD, is_staff=True)
    user.groups.add(Group.objects.get(name=role))
    Membership.objects.create(
        user=user, client=organization.client, organization=None if whole_client else organization
    )
    return user


def make_superuser(name="root"):
    return User.objects.create_superuser(name, password=PASSWORD)


def signed_in(user):
    browser = Browser()
    browser.force_login(user)
    return browser
